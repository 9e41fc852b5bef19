import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

blocks = [nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda() for _ in range(12)]
x = torch.randn(8, 512, 256, device="cuda")
for block in blocks:
    x = checkpoint(block, x, use_reentrant=False)  # was: x = block(x)
x.mean().backward()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
