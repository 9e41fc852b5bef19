import torch
from torch import nn

head = nn.Linear(256, 32000).cuda()
with torch.no_grad():
    for _ in range(2):
        logits = head(torch.randn(1024, 256, device="cuda"))
        predictions = logits.argmax(-1)
        del logits  # added
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
