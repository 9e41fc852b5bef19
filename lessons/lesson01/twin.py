"""Lesson 01 in PyTorch: scores are collected in a list until the card is full.

Run it as it is on any CUDA machine with torch and torchvision.
"""

import torch
import torchvision
from torch import nn

BATCH = (1024, 256)


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


def setup() -> nn.Module:
    limit_card(70)
    model = nn.Sequential(
        nn.Linear(256, 1024, bias=False),
        nn.ReLU(),
        nn.Linear(1024, 1024, bias=False),
        nn.ReLU(),
        nn.Linear(1024, 64, bias=False),
    ).cuda()
    step("model")
    return model


def new_batch() -> torch.Tensor:
    return torch.randn(BATCH, device="cuda")


def broken() -> None:
    model = setup()
    all_scores = []
    for batch in range(1, 9):
        all_scores.append(model(new_batch()).softmax(1))
        step(f"batch {batch}")


def moved() -> None:
    model = setup()
    logits = model(new_batch())
    step("logits")
    logits = logits.cpu()
    torch.cuda.empty_cache()
    step("logits to the host")
    del logits
    step("drop the logits")

    scores = model(new_batch()).softmax(1)
    step("scores")
    scores = scores.cpu()
    torch.cuda.empty_cache()
    step("scores to the host")
    del scores
    step("drop the scores")


def fixed() -> None:
    model = setup()
    # ANCHOR: fixed
    all_scores = []
    for batch in range(1, 9):
        all_scores.append(model(new_batch()).softmax(1).detach())
        step(f"batch {batch}")
    # ANCHOR_END: fixed


def detached() -> None:
    model = setup()
    model(new_batch()).mean().backward()
    step("gradients")
    logits = model(new_batch())
    step("logits")
    logits = logits.detach()
    step("detach")
    try:
        logits.mean().backward()
    except RuntimeError as error:
        print(f"backward: {error}")


def resnet50() -> None:
    limit_card(2048)
    model = torchvision.models.resnet50().cuda()
    x = torch.randn(8, 3, 224, 224, device="cuda")
    step("model and input")
    output = model(x)
    step("forward")
    output = output.cpu()
    torch.cuda.empty_cache()
    step("to the host")
    output = output.detach()
    step("detach")


if __name__ == "__main__":
    for program in (broken, moved, fixed, detached, resnet50):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
