from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()


@torch.no_grad()  # added
def predict(x: torch.Tensor) -> torch.Tensor:
    return model(x)


batches = torch.randn(20, 512, 256, device="cuda")
with torch.no_grad(), ThreadPoolExecutor(1) as pool:  # this no_grad does not reach the pool
    outputs = list(pool.map(predict, batches))
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
