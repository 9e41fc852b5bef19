"""Lesson 02 in PyTorch: losses are added up, and sometimes their graphs with them.

Run it as it is on any CUDA machine with torch. A Python variable outlives its loop iteration, so
this file says `del loss` where Rust moves `loss`.
"""

from collections import defaultdict

import torch
from torch import nn

ROWS = 1024


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def setup() -> nn.Module:
    model = nn.Sequential(
        nn.Linear(256, 1024, bias=False),
        nn.ReLU(),
        nn.Linear(1024, 64, bias=False),
    ).cuda()
    step("model")
    return model


def next_loss(model: nn.Module) -> torch.Tensor:
    logits = model(torch.randn(ROWS, 256, device="cuda"))
    return nn.functional.cross_entropy(logits, torch.randint(64, (ROWS,), device="cuda"))


def trained() -> None:
    model = setup()
    optimizer = torch.optim.SGD(model.parameters(), 0.1, foreach=False)
    total = torch.zeros((), device="cuda")
    for index in range(1, 5):
        optimizer.zero_grad()
        loss = next_loss(model)
        loss.backward()
        optimizer.step()
        total += loss
        del loss
        step(f"step {index}")


class Meter:
    def __init__(self) -> None:
        self.totals: dict[str, torch.Tensor] = {}

    def add(self, name: str, value: torch.Tensor) -> None:
        self.totals[name] = self.totals[name] + value if name in self.totals else value


# ANCHOR: fixed
class NumberMeter:
    def __init__(self) -> None:
        self.totals: dict[str, float] = defaultdict(float)

    def add(self, name: str, value: torch.Tensor) -> None:
        self.totals[name] += value.item()
        # ANCHOR_END: fixed


def train_with(meter: Meter | NumberMeter) -> None:
    model = setup()
    optimizer = torch.optim.SGD(model.parameters(), 0.1, foreach=False)
    for index in range(1, 6):
        optimizer.zero_grad()
        loss = next_loss(model)
        loss.backward()
        optimizer.step()
        meter.add("training", loss)
        del loss
        meter.add("held out", next_loss(model))
        step(f"step {index}")


def broken() -> None:
    train_with(Meter())


def retained() -> None:
    model = setup()
    total = torch.zeros((), device="cuda")
    for index in range(1, 4):
        loss = next_loss(model)
        loss.backward(retain_graph=True)
        total += loss
        del loss
        step(f"step {index}")


def fresh_input() -> None:
    model = setup()
    total = torch.zeros((), device="cuda")
    for index in range(1, 4):
        loss = model(torch.randn(ROWS, 256, device="cuda", requires_grad=True)).mean()
        loss.backward()
        total += loss
        del loss
        step(f"step {index}")


def sums() -> None:
    weight = torch.randn(512, 512, device="cuda", requires_grad=True)
    total = torch.zeros(512, 512, device="cuda")
    for index in range(1, 4):
        total = total + weight
        total.sum().backward(retain_graph=True)
        step(f"step {index}")


def listed() -> None:
    model = setup()
    losses = []
    for index in range(1, 4):
        losses.append(next_loss(model).detach())
        step(f"step {index}")


def fixed() -> None:
    train_with(NumberMeter())


def one_backward() -> None:
    model = setup()
    total = torch.zeros((), device="cuda")
    for part in range(1, 5):
        total += next_loss(model) / 4
        step(f"part {part}")
    total.backward()
    step("backward")


def many_backwards() -> None:
    model = setup()
    # ANCHOR: many_backwards
    for part in range(1, 5):
        (next_loss(model) / 4).backward()
        step(f"part {part}")
    # ANCHOR_END: many_backwards


if __name__ == "__main__":
    for program in (
        trained,
        broken,
        retained,
        fresh_input,
        sums,
        listed,
        fixed,
        one_backward,
        many_backwards,
    ):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
