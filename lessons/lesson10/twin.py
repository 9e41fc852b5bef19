"""Lesson 10 in PyTorch: one token is kept of each sequence, and the whole sequence stays.

Run it as it is on any CUDA machine with torch. If a program that should fit runs out of memory on
your GPU, raise CARD.
"""

import torch
from torch import Tensor, nn

CARD = 24


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


def setup() -> nn.Module:
    limit_card(CARD)
    model = nn.Sequential(nn.Linear(64, 256, bias=False), nn.Tanh()).cuda()
    step("model")
    return model


@torch.no_grad()
def encode(model: nn.Module, sequences: int) -> Tensor:
    hidden: Tensor = model(torch.randn(sequences, 256, 64, device="cuda"))
    return hidden


def broken() -> None:
    model = setup()
    summaries = []
    for batch in range(1, 7):
        summaries.append(encode(model, 16)[:, 0])
        step(f"batch {batch}")


# ANCHOR: sizes
def sizes(tensor: Tensor) -> str:
    return f"{tensor.nbytes} B of values in a storage of {tensor.untyped_storage().nbytes()} B"
    # ANCHOR_END: sizes


def attempts() -> None:
    def show(label: str, kept: Tensor) -> None:
        step(label)
        print(sizes(kept))

    model = setup()
    show("detach", encode(model, 16)[:, 0].detach())
    show("to its own device", encode(model, 16)[:, 0].cuda())
    show("contiguous", encode(model, 16)[:, 0].contiguous())
    show("contiguous, batch of 1", encode(model, 1)[:, 0].contiguous())
    show("copy, batch of 1", encode(model, 1)[:, 0].clone())


def fixed() -> None:
    model = setup()
    # ANCHOR: fixed
    summaries = []
    for batch in range(1, 7):
        summaries.append(encode(model, 16)[:, 0].clone())
        step(f"batch {batch}")
    # ANCHOR_END: fixed


def reshapes() -> None:
    limit_card(2048)
    x = torch.zeros(1024, 1024, device="cuda")
    step("x")
    _flat = x.reshape(1024 * 1024)
    step("flatten x")
    transposed = x.t()
    step("transpose")
    _split = transposed.reshape(32, 32, 1024)
    step("split its rows")
    _flat_transposed = transposed.reshape(1024 * 1024)
    step("flatten it")
    repeated = x.expand(3, 1024, 1024)
    step("expand x")
    _stacked = repeated.reshape(3 * 1024, 1024)
    step("merge the repeats")


def broadcast() -> None:
    limit_card(2048)
    target = torch.randn(2048, device="cuda")
    prediction = target.unsqueeze(1).clone()
    step("inputs")
    (prediction - target).pow(2).mean()
    step("column minus vector")
    (prediction.squeeze(1) - target).pow(2).mean()
    step("vector minus vector")


if __name__ == "__main__":
    for program in (broken, attempts, fixed, reshapes, broadcast):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
