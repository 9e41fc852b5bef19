import gc

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(4096, 4096)
        self.predict = self.forward  # the cycle

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layer(x)


model = Model().cuda()
del model
gc.collect()  # added
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
