import torch
from torch import nn

encoder = nn.Linear(256, 256).cuda()
model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
shared = encoder(torch.randn(512, 256, device="cuda"))
cut = shared.detach().requires_grad_()
together = 1  # was: together = 32
for _ in range(32 // together):
    losses = [model(cut + torch.randn_like(cut)).square().mean() for _ in range(together)]
    torch.stack(losses).sum().backward()
shared.backward(cut.grad)
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
