import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
total = 0.0
for _ in range(20):
    loss = model(torch.randn(512, 256, device="cuda")).square().mean()
    total += loss.item()  # was: total += loss
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
