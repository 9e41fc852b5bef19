import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
average = torch.zeros(4096, device="cuda")


def track(layer: nn.Module, inputs: object, output: torch.Tensor) -> None:
    output = output.detach()  # added
    average.lerp_(output.square().mean(0), 0.1)


model[1].register_forward_hook(track)
for _ in range(20):
    model(torch.randn(512, 256, device="cuda")).mean().backward()
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
