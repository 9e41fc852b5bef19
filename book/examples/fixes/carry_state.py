import torch
from torch import nn

cell = nn.LSTMCell(512, 512).cuda()
h, c = torch.zeros(2, 256, 512, device="cuda")
for _ in range(20):
    h, c = h.detach(), c.detach()  # was: h = h.detach()
    h, c = cell(torch.randn(256, 512, device="cuda"), (h, c))
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
