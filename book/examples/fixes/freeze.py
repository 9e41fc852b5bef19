import torch
from torch import nn

model = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(16))).cuda()
model[:-1].requires_grad_(False)  # added
optimizer = torch.optim.AdamW(model[-1].parameters())
model(torch.randn(1024, 1024, device="cuda")).mean().backward()
optimizer.step()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
