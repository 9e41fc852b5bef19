"""Lesson 05 in PyTorch: the driver shows far more memory in use than the tensors hold.

Run it as it is on any CUDA machine with torch. Under each step it prints your driver's reading,
which includes your card's own context and every other program.
"""

import torch
from torch import nn

MIB = 2**20


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / MIB:<16}" for count in figures))
    # ANCHOR: driver
    free, total = torch.cuda.mem_get_info()
    stats = torch.cuda.memory_stats()
    calls = stats["num_device_alloc"] + stats["num_device_free"]
    # ANCHOR_END: driver
    print(f"  the driver sees {(total - free) / MIB} MiB, after {calls} calls")
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * MIB / total))


def tensor_of(mib: int) -> torch.Tensor:
    return torch.empty(mib, MIB, dtype=torch.uint8, device="cuda")


def three_figures() -> None:
    step("start")
    weights = tensor_of(100)
    batch = tensor_of(200)
    step("weights and a batch")
    torch.cuda.empty_cache()
    step("empty_cache 1")

    del batch
    step("drop the batch")
    batch = tensor_of(150)
    step("a smaller batch")
    del batch
    torch.cuda.empty_cache()
    step("drop it, empty_cache 2")

    del weights
    torch.cuda.empty_cache()
    step("drop all, empty_cache 3")


def pinned() -> None:
    scratch = tensor_of(200)
    del scratch
    step("scratch comes and goes")
    result = tensor_of(2)
    _tiny = tensor_of(1)
    step("result and tiny")
    torch.cuda.empty_cache()
    step("empty_cache")
    del result
    torch.cuda.empty_cache()
    step("drop result, empty_cache")


def full_card() -> None:
    batches = [tensor_of(300), tensor_of(300)]
    del batches
    step("two batches come and go")
    _large = tensor_of(500)
    step("a larger tensor")


class Trainer:
    def __init__(self) -> None:
        self.model = nn.Sequential(
            nn.Linear(32, 1024, bias=False), nn.ReLU(), nn.Linear(1024, 32, bias=False)
        ).cuda()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01, foreach=False)

    def step(self) -> None:
        loss = self.model(torch.randn(4096, 32, device="cuda")).mean()
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


def broken() -> None:
    trainer = Trainer()
    for index in range(1, 5):
        trainer.step()
        step(f"step {index}")
        torch.cuda.empty_cache()
        step(f"empty_cache {index}")


def fixed() -> None:
    trainer = Trainer()
    # ANCHOR: fixed
    for index in range(1, 5):
        trainer.step()
        step(f"step {index}")
    del trainer
    torch.cuda.empty_cache()
    step("hand the card over")
    # ANCHOR_END: fixed


if __name__ == "__main__":
    limit_card(1024 - 400)  # what the chapter's card has left beside its context
    for program in (three_figures, pinned, full_card, broken, fixed):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        program()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        torch.cuda.reset_accumulated_memory_stats()
