import torch
from torch import nn

model = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(16))).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(2):
    optimizer.zero_grad()  # added
    loss = model(torch.randn(1024, 1024, device="cuda")).mean()
    optimizer.zero_grad()  # too late by itself
    loss.backward()
    optimizer.step()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
