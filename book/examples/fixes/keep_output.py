import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
outputs = []
for _ in range(20):
    output = model(torch.randn(512, 256, device="cuda"))
    outputs.append(output.detach())  # was: outputs.append(output)
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
