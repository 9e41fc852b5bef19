import torch

for _ in range(10):
    x = torch.randn(1024, 1024, device="cuda", requires_grad=True)
    y = x.tanh().sum()
    (slope,) = torch.autograd.grad(y, x, create_graph=True)  # was: y.backward(create_graph=True)
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
