import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(4096, 4096)
        self.head = Model.classify  # was: self.head = self.classify

    def classify(self, x: torch.Tensor) -> torch.Tensor:
        return self.layer(x).softmax(-1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self, x)  # was: return self.head(x)


model = Model().cuda()
del model
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
