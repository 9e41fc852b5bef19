import torch
from torch import nn

model = nn.Sequential(*(nn.Sequential(nn.Linear(256, 256), nn.ReLU()) for _ in range(16))).cuda()
model.eval()
with torch.no_grad():  # added
    output = model(torch.randn(8192, 256, device="cuda"))
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
