import torch

summaries = []
for _ in range(20):
    tokens = torch.randn(32, 128, 512, device="cuda")
    summaries.append(tokens[:, 0].clone())  # was: summaries.append(tokens[:, 0])
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
