import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
batch = torch.randn(8192, 256, device="cuda")
parts = 8  # was: parts = 1
for part in batch.chunk(parts):
    (model(part).square().mean() / parts).backward()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
