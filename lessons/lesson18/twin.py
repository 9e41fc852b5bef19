"""Lesson 18 in PyTorch: calls that need far more memory than they leave behind.

Run it as it is on any CUDA machine with torch.
"""

import gc
import traceback
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

SMALL_CARD = 1200
LARGE_CARD = 2048
BATCHES = 8


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


# ANCHOR: excess
def excess_mib(call: Callable[[], object]) -> float:
    """How far the peak inside `call` lies above what is allocated when it returns."""
    torch.cuda.reset_peak_memory_stats()
    _result = call()
    return (torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()) / 2**20
    # ANCHOR_END: excess


def new_model() -> nn.Module:
    sizes = [(2048, 4096), (4096, 2048)] * 4
    return nn.Sequential(*(nn.Linear(*size, bias=False, device="cuda") for size in sizes))


def backward(model: nn.Module, rows: int) -> None:
    model.zero_grad()
    model(torch.randn(rows, 2048, device="cuda")).mean().backward()


def train(model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    step("model")
    for number in (1, 2):
        backward(model, 64)
        step(f"backward {number}")
        optimizer.step()
        step(f"update {number}")


def broken() -> None:
    limit_card(SMALL_CARD)
    model = new_model()
    train(model, torch.optim.AdamW(model.parameters(), lr=1e-3))


def measured() -> None:
    model = new_model()
    train(model, torch.optim.AdamW(model.parameters(), lr=1e-3))


def inside() -> None:
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    backward(model, 64)
    optimizer.step()
    step("first update")
    optimizer.step()
    step("second update")


def attempts() -> None:
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    backward(model, 1)
    optimizer.step()
    step("a batch of one")
    torch.cuda.empty_cache()
    optimizer.step()
    step("empty_cache first")
    with torch.no_grad():
        optimizer.step()
    step("under no_grad")


def fixed() -> None:
    limit_card(SMALL_CARD)
    model = new_model()
    # ANCHOR: fixed
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)
    # ANCHOR_END: fixed
    train(model, optimizer)


def for_loop() -> None:
    limit_card(SMALL_CARD)
    model = new_model()
    # ANCHOR: for_loop
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, foreach=False)
    # ANCHOR_END: for_loop
    train(model, optimizer)


# ANCHOR: count
def count_in_parts(mask: Tensor, parts: int) -> Tensor:
    return torch.stack([part.sum() for part in mask.chunk(parts)]).sum()
    # ANCHOR_END: count


def mask_sum() -> None:
    mask = torch.ones(4096, 4096, dtype=torch.bool, device="cuda")
    step("mask")
    mask.sum()
    step("sum")
    mask.sum(dtype=torch.int32)
    step("sum as i32")
    mask.sum(dtype=torch.uint8)
    step("sum as u8")
    count_in_parts(mask, 32)
    step("sum in 32 parts")


# ANCHOR: batch_as_rows
def batch_as_rows(x: Tensor, weights: Tensor) -> Tensor:
    """`x @ weights`, for `x` [batch, heads, 1, inputs] and `weights` [heads, inputs, outputs]."""
    return (x.transpose(0, 2) @ weights).transpose(0, 2)
    # ANCHOR_END: batch_as_rows


def broadcast() -> None:
    x = torch.randn(128, 4, 1, 256, device="cuda")
    weights = torch.randn(4, 256, 256, device="cuda")
    step("inputs")
    _product = x @ weights
    step("broadcast")
    del _product
    _product = batch_as_rows(x, weights)
    step("batch as rows")
    del _product
    _product = x.requires_grad_() @ weights
    step("broadcast, with a graph")


def new_head() -> nn.Module:
    return nn.Linear(16, 8192, device="cuda")


def new_batch() -> Tensor:
    return torch.randn(512, 16, device="cuda")


@torch.no_grad()
def joined() -> None:
    head = new_head()
    gathered = head(new_batch())
    step("batch 1")
    for number in range(2, BATCHES + 1):
        gathered = torch.cat([gathered, head(new_batch())])
        step(f"batch {number}")


@torch.no_grad()
def gathering() -> None:
    head = new_head()
    # ANCHOR: reduced
    gathered = torch.cat([head(new_batch()).argmax(dim=1) for _ in range(BATCHES)])
    # ANCHOR_END: reduced
    step("argmax first")
    del gathered

    # ANCHOR: preallocated
    gathered = torch.empty(BATCHES * 512, 8192, device="cuda")
    for start in range(0, len(gathered), 512):
        gathered[start : start + 512] = head(new_batch())
    # ANCHOR_END: preallocated
    step("allocated first")
    del gathered

    _gathered = torch.cat([head(new_batch()) for _ in range(BATCHES)])
    step("one cat at the end")


def scratch() -> None:
    x = torch.randn(65536, 256, device="cuda")
    weight, bias = torch.randn(4, 256, device="cuda"), torch.randn(4, device="cuda")
    step("inputs")
    nn.functional.linear(x, weight)
    step("linear")
    nn.functional.linear(x, weight, bias)
    step("linear with a bias")
    x.sum(dim=1)
    step("sum of each row")
    x.sum(dim=0)
    step("sum of each column")


def other_calls() -> None:
    """Calls that the engine does not have."""
    mask = torch.ones(4096, 4096, dtype=torch.bool, device="cuda")
    x = torch.randn(128, 4, 1, 256, device="cuda")
    weights = torch.randn(4, 256, 256, device="cuda")
    # ANCHOR: other_calls
    calls = {
        "count_nonzero": lambda: mask.count_nonzero(),
        "float().mean()": lambda: mask.float().mean(),
        "any": lambda: mask.any(),
        "expand, then @": lambda: x @ weights.expand(128, 4, 256, 256),
        "einsum": lambda: torch.einsum("bhri,hio->bhro", x, weights),
    }
    for name, call in calls.items():
        print(f"{name}: {excess_mib(call):.0f} MiB")
    # ANCHOR_END: other_calls


def transformer(tokens: int, fused: bool) -> None:
    """Where the second step of a checkpointed transformer has its peak."""
    blocks = nn.ModuleList(
        nn.TransformerEncoderLayer(1024, 8, 4096, dropout=0.0, batch_first=True, device="cuda")
        for _ in range(4)
    )
    optimizer = torch.optim.AdamW(blocks.parameters(), fused=fused or None)
    for _ in range(2):
        optimizer.zero_grad()
        torch.cuda.reset_peak_memory_stats()
        x = torch.randn(1, tokens, 1024, device="cuda")
        for block in blocks:
            x = checkpoint(block, x, use_reentrant=False)
        x.mean().backward()
        del x
        passes = torch.cuda.max_memory_allocated() / 2**20
        torch.cuda.reset_peak_memory_stats()
        optimizer.step()
        update = torch.cuda.max_memory_allocated() / 2**20
    name = f"{tokens} tokens, {'fused' if fused else 'default'}:"
    print(f"{name:<22}backward peaks at {passes:.0f} MiB, the update at {update:.0f}")


if __name__ == "__main__":
    optimizers = broken, measured, inside, attempts, fixed, for_loop
    for program in (*optimizers, mask_sum, broadcast, joined, gathering, scratch):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        limit_card(LARGE_CARD)
        try:
            program()
        except torch.OutOfMemoryError as error:
            print("out of memory")
            print(traceback.extract_tb(error.__traceback__)[-1].line)
            print(str(error).partition(" GPU 0")[0])
        gc.collect()  # so that each program starts from nothing
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()

    print("\n-- the peak of a call, above what it leaves")
    other_calls()
    print("\n-- a checkpointed transformer")
    for tokens, fused in ((512, False), (512, True), (8192, False), (8192, True)):
        transformer(tokens, fused)
