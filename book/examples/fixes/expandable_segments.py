import os

import torch

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"  # added
for tokens in range(512, 2048, 128):
    hidden = torch.randn(tokens, 8192, device="cuda")
    del hidden
print(torch.cuda.memory_reserved() // 2**20, "MiB reserved")
