"""Lesson 00 in PyTorch: tensors come and go, and every byte is accounted for.

Run it as it is on any CUDA machine with torch.
"""

import torch
from torch import nn

SHAPE = (1024, 1024)


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<26} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def first_trace() -> None:
    # ANCHOR: first_trace
    x = torch.ones(1024, 1024, device="cuda")
    step("x")
    same_x = x
    step("a second handle")
    y = (x + 1) * 2
    del x
    step("y = (x + 1) * 2")
    del same_x
    step("drop the last handle to x")
    del y
    step("drop y")
    # ANCHOR_END: first_trace


def sizes() -> None:
    types = {"f32": torch.float32, "bf16": torch.bfloat16, "i64": torch.int64, "u8": torch.uint8}
    tensors = []
    for name, dtype in types.items():
        tensors.append(torch.empty(SHAPE, dtype=dtype, device="cuda"))
        step(name)


def rounding() -> None:
    tensors = []
    for count in (1, 128, 129):
        tensors.append(torch.zeros(count, device="cuda"))
        step(f"{count} of f32")


def graph() -> None:
    x = torch.ones(SHAPE, device="cuda")
    step("x")
    plain = x.tanh().exp().sum()
    step("plain")
    print(f"  grad_fn: {plain.grad_fn}")
    del plain
    step("drop plain")

    x.requires_grad_()
    tracked = x.tanh().exp().sum()
    step("tracked")
    print(f"  grad_fn: {type(tracked.grad_fn).__name__}")
    del tracked
    step("drop tracked")


def four_linears() -> None:
    step("start")
    x = torch.randn(SHAPE, device="cuda")
    step("x")
    model = nn.Sequential(*(nn.Linear(1024, 1024, bias=False) for _ in range(4))).cuda()
    step("model")
    only_forward(model, x)
    backward_each_time(model, x)
    backward_at_the_end(model, x)


def only_forward(model: nn.Module, x: torch.Tensor) -> None:
    for index in (1, 2, 3):
        out = model(x)
        step(f"A: forward {index}")
    del out
    step("A: drop out")


def backward_each_time(model: nn.Module, x: torch.Tensor) -> None:
    for index in (1, 2, 3):
        out = model(x)
        step(f"B: forward {index}")
        out.mean().backward()
        step(f"B: backward {index}")
    del out
    step("B: drop out")
    model.zero_grad()
    step("B: zero_grad")


def backward_at_the_end(model: nn.Module, x: torch.Tensor) -> None:
    # ANCHOR: backward_at_the_end
    out = model(x)
    total = out.mean()
    step("C: add to total 1")
    for index in (2, 3):
        out = model(x)
        total += out.mean()
        step(f"C: add to total {index}")
    total.backward()
    step("C: backward")
    model.zero_grad()
    step("C: zero_grad")
    del out
    step("C: drop out")
    # ANCHOR_END: backward_at_the_end


if __name__ == "__main__":
    torch.cuda.init()
    for program in (first_trace, sizes, rounding, graph, four_linears):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        program()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
