import torch

x = torch.randn(8192, 8192, device="cuda")
del x
torch.cuda.empty_cache()  # added
print(torch.cuda.memory_reserved() // 2**20, "MiB reserved")
