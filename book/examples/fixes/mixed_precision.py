import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
with torch.autocast("cuda", torch.bfloat16):  # added
    loss = model(torch.randn(8192, 256, device="cuda")).mean()
loss.backward()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
