import torch

x = torch.randn(256, 8, 1, 512, device="cuda")
w = torch.randn(1, 8, 512, 128, device="cuda")
y = torch.einsum("bhik,hkj->bhij", x, w[0])  # was: y = x @ w
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
