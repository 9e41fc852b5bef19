import torch
from torch import nn

head = nn.Linear(256, 32000).cuda()
results = []
with torch.no_grad():
    for _ in range(8):
        logits = head(torch.randn(256, 256, device="cuda"))
        results.append(logits.argmax(-1))  # was: results.append(logits)
predictions = torch.cat(results)
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
