import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
batches = torch.randn(20, 512, 256, device="cuda")
with torch.no_grad():
    outputs = [model(x) for x in batches]  # was: outputs = (model(x) for x in batches)
outputs = list(outputs)
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
