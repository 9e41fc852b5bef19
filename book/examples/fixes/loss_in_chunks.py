import torch
from torch import nn

head = nn.Linear(256, 32000).cuda()
body = nn.Linear(256, 256).cuda()
hidden = body(torch.randn(4096, 256, device="cuda"))
labels = torch.randint(32000, (4096,), device="cuda")
cut = hidden.detach().requires_grad_()
size = 256  # was: size = 4096
for rows, targets in zip(cut.split(size), labels.split(size), strict=True):
    loss = nn.functional.cross_entropy(head(rows), targets, reduction="sum")
    (loss / len(labels)).backward()
hidden.backward(cut.grad)
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
