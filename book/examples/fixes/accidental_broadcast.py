import torch

prediction = torch.randn(8192, 1, device="cuda")
target = torch.randn(8192, device="cuda")
prediction = prediction.squeeze(1)  # added
loss = (prediction - target).square().mean()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
