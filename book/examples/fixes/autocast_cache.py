import torch
from torch import nn

model = nn.Sequential(*(nn.Linear(2048, 2048) for _ in range(12))).cuda()
cache = False  # was: cache = True
with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, cache_enabled=cache):
    output = model(torch.randn(64, 2048, device="cuda"))
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
