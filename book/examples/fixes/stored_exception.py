import torch


def attempt() -> torch.Tensor:
    hidden = torch.randn(4096, 4096, device="cuda")
    return hidden.repeat(1000, 1000)  # more than any card has


failures = []
try:
    attempt()
except torch.OutOfMemoryError as error:
    failures.append(str(error))  # was: failures.append(error)
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
