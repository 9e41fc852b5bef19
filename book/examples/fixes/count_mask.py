import torch

mask = torch.ones(2**28, dtype=torch.bool, device="cuda")
count = sum(piece.sum() for piece in mask.split(2**20))  # was: count = mask.sum()
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
