import torch
from torch import nn

model = nn.Linear(4096, 4096).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
loss = model(torch.randn(8, 4096, device="cuda")).mean()
del model, optimizer, loss  # was: del model
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
