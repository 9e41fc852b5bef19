import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
batches = torch.randn(16, 128, 256, device="cuda")
with torch.no_grad():  # added
    outputs = [model(batch) for batch in batches]
embeddings = torch.cat(outputs).detach().requires_grad_()
(embeddings.T @ embeddings).square().mean().backward()
assert embeddings.grad is not None
for batch, gradient in zip(batches, embeddings.grad.split(128), strict=True):
    model(batch).backward(gradient)
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
