"""Lesson 15 in PyTorch: a training and validation program with several faults.

Run it as it is on any CUDA machine with torch. If a program that should fit runs out of memory on
your GPU, raise SMALL_CARD.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import SGD

SMALL_CARD, LARGE_CARD = 12, 256

Train = Callable[[nn.Module, SGD], float]
Validate = Callable[[nn.Module, list[Tensor]], float]


# ANCHOR: step
def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


# ANCHOR_END: step


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


def forward(model: nn.Module) -> tuple[Tensor, Tensor]:
    """A new batch's logits and classes."""
    points = torch.randn(512, 512, device="cuda")
    classes = points.argmax(1)
    return model(points), classes


def train(model: nn.Module, optimizer: SGD) -> float:
    loss = F.cross_entropy(*forward(model))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return float(loss.item())


def validate(model: nn.Module, samples: list[Tensor]) -> float:
    total = torch.zeros((), device="cuda")
    for _ in range(2):
        logits, classes = forward(model)
        samples.append(logits.detach()[0])
        total += F.cross_entropy(logits, classes)
        del logits, classes
    return float(total.item()) / 2


# ANCHOR: fixed
def validate_flat(model: nn.Module, samples: list[Tensor]) -> float:
    total = torch.zeros((), device="cuda")
    for _ in range(2):
        logits, classes = forward(model)
        samples.append(logits.detach()[0].cpu())
        total += F.cross_entropy(logits, classes)
        del logits, classes
    return float(total.item()) / 2


def validate_fixed(model: nn.Module, samples: list[Tensor]) -> float:
    with torch.no_grad():
        return validate_flat(model, samples)


def train_fixed(model: nn.Module, optimizer: SGD) -> float:
    optimizer.zero_grad()
    loss = F.cross_entropy(*forward(model))
    loss.backward()
    optimizer.step()
    return float(loss.item())


# ANCHOR_END: fixed


def run(card: int, train: Train, validate: Validate) -> None:
    limit_card(card)
    step("start")
    layers = [nn.Linear(512, 512, bias=False) for _ in range(3)]
    model = nn.Sequential(layers[0], nn.GELU(), layers[1], nn.GELU(), layers[2]).cuda()
    optimizer = SGD(model.parameters(), 10.0, foreach=False)
    samples: list[Tensor] = []
    for epoch in range(1, 4):
        train(model, optimizer)
        train(model, optimizer)
        step(f"train {epoch}")
        validate(model, samples)
        step(f"validate {epoch}")


def broken() -> None:
    run(SMALL_CARD, train, validate)


def measured() -> None:
    run(LARGE_CARD, train, validate)


def flat() -> None:
    run(LARGE_CARD, train, validate_flat)


def fixed() -> None:
    run(SMALL_CARD, train_fixed, validate_fixed)


if __name__ == "__main__":
    for program in (broken, measured, flat, fixed):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
