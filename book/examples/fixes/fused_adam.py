import torch
from torch import nn

model = nn.Sequential(*(nn.Linear(2048, 2048) for _ in range(12))).cuda()
fused = True  # was: fused = None
optimizer = torch.optim.AdamW(model.parameters(), fused=fused)
model(torch.randn(32, 2048, device="cuda")).mean().backward()
optimizer.step()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
