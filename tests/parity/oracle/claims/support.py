"""The measurements and the model that the claims share."""

import gc
import runpy
import unittest
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks
from torch.utils.checkpoint import checkpoint

MIB = 2**20
allocated = torch.cuda.memory_allocated


def twin(lesson: str) -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).parents[4] / f"lessons/lesson{lesson}/twin.py"))


def activation(requires_grad: bool = False) -> Tensor:
    """256 KiB, for a `Transformer`."""
    return torch.randn(8, 128, 64, device="cuda", requires_grad=requires_grad)


ACTIVATION = 8 * 128 * 64 * 4


class Transformer(nn.Module):
    """Like Hugging Face's models, it checkpoints each block in training mode only."""

    def __init__(self, blocks: int = 4, dropout: float = 0.0, device: str = "cuda") -> None:
        super().__init__()
        block = partial(nn.TransformerEncoderLayer, 64, 2, 256, dropout, batch_first=True)
        self.blocks = nn.ModuleList(block(device=device) for _ in range(blocks))

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.training else block(x)
        return x


def held(make: Callable[[], object]) -> int:
    """The bytes that dropping the result frees."""
    result = make()
    before = allocated()
    del result
    return before - allocated()


def peak(run: Callable[[], object]) -> int:
    before = allocated()
    torch.cuda.reset_peak_memory_stats()
    run()
    return torch.cuda.max_memory_allocated() - before


def growth(step: Callable[[], object]) -> int:
    """What the third call adds."""
    step(), step()
    before = allocated()
    step()
    return allocated() - before


def growth_of_a_total(next_loss: Callable[[], Tensor]) -> int:
    total = torch.zeros((), device="cuda")

    def step() -> None:
        loss = next_loss()
        loss.backward()
        total.add_(loss)

    return growth(step)


def saved_by(forward: Callable[[], object]) -> list[Tensor]:
    saved: list[Tensor] = []
    with saved_tensors_hooks(lambda tensor: saved.append(tensor.detach()), lambda _: None):
        forward()
    return saved


def gradients(model: nn.Module, backward: Callable[[], object]) -> list[Tensor]:
    torch.manual_seed(0)
    model.zero_grad()
    backward()
    return [weight.grad for weight in model.parameters()]


def shares_storage(a: Tensor, b: Tensor) -> bool:
    return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()


class Claims(unittest.TestCase):
    def setUp(self) -> None:
        gc.collect()
        torch.cuda.empty_cache()
