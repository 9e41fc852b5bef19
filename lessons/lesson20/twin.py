"""Lesson 20 in PyTorch: what one of many GPUs holds under DDP, ZeRO and FSDP.

Run it as it is on any CUDA machine with torch. One GPU is enough: the process is rank 0 of a fake
process group, whose collectives move no data. So the bytes are real, and the values are not.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel
from torch.optim import AdamW, Optimizer
from torch.testing._internal.distributed.fake_pg import FakeStore

SMALL_CARD = 768
LARGE_CARD = 4096
WIDTH, BLOCKS, RANKS = 2048, 8, 8


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


def clear() -> None:
    gc.collect()  # FSDP's modules and hooks refer to each other
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()


# ANCHOR: fake
@contextmanager
def fake_group(ranks: int) -> Iterator[None]:
    dist.init_process_group("fake", rank=0, world_size=ranks, store=FakeStore())
    try:
        yield
    finally:
        dist.destroy_process_group()
    # ANCHOR_END: fake


def new_model(device: str = "cuda") -> nn.Sequential:
    layers = (nn.Linear(WIDTH, WIDTH, bias=False, device=device) for _ in range(BLOCKS))
    return nn.Sequential(*(nn.Sequential(layer, nn.Tanh()) for layer in layers))


def replicated(**options: Any) -> nn.Module:
    model = DistributedDataParallel(new_model(), **options)
    model.register_comm_hook(None, noop_hook)  # the fake group cannot average a bucket
    return model


def with_bucket_views() -> nn.Module:
    # ANCHOR: bucket_views
    model = DistributedDataParallel(new_model(), gradient_as_bucket_view=True)
    # ANCHOR_END: bucket_views
    model.register_comm_hook(None, noop_hook)
    return model


# ANCHOR: sharded
def sharded(model: nn.Sequential, **options: Any) -> nn.Module:
    mesh = init_device_mesh("cuda", (dist.get_world_size(),))
    for block in model:
        fully_shard(block, mesh=mesh, **options)
    fully_shard(model, mesh=mesh, **options)
    return model  # make the optimizer after this
    # ANCHOR_END: sharded


def sharded_as_one() -> nn.Module:
    model = new_model()
    fully_shard(model, mesh=init_device_mesh("cuda", (RANKS,)))
    return model


def sharded_from_meta() -> nn.Module:
    # ANCHOR: meta
    model = sharded(new_model(device="meta"))  # a meta tensor has a shape and no memory
    model.to_empty(device="cuda")  # allocates only the shards; now load or initialise them
    # ANCHOR_END: meta
    return model


def train(model: nn.Module, optimizer: Optimizer | None = None) -> None:
    optimizer = optimizer or AdamW(model.parameters())
    x = torch.randn(128, WIDTH, device="cuda")
    step("model")
    for number in (1, 2):
        loss = model(x).mean()
        step(f"forward {number}")
        loss.backward()
        del loss
        step(f"backward {number}")
        optimizer.step()
        optimizer.zero_grad()
        step(f"update {number}")


def one_gpu() -> None:
    limit_card(SMALL_CARD)
    train(new_model())


def broken() -> None:
    limit_card(SMALL_CARD)
    with fake_group(RANKS):
        train(replicated())


def ddp() -> None:
    limit_card(LARGE_CARD)
    with fake_group(RANKS):
        train(replicated())


def shard_state() -> None:
    limit_card(LARGE_CARD)
    with fake_group(RANKS):
        model = replicated()
        # ANCHOR: shard_state
        optimizer = ZeroRedundancyOptimizer(model.parameters(), optimizer_class=AdamW)
        # ANCHOR_END: shard_state
        train(model, optimizer)


def shard_gradients() -> None:
    limit_card(LARGE_CARD)
    with fake_group(RANKS):
        # ANCHOR: shard_gradients
        model = sharded(new_model(), reshard_after_forward=False)
        # ANCHOR_END: shard_gradients
        train(model)


def fixed() -> None:
    limit_card(SMALL_CARD)
    with fake_group(RANKS):
        train(sharded(new_model()))


def rest_and_forward(ranks: int) -> None:
    model = sharded(new_model())
    optimizer = AdamW(model.parameters())
    x = torch.randn(128, WIDTH, device="cuda")
    model(x).mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    step(f"{ranks} GPUs, at rest")
    loss = model(torch.randn(4096, WIDTH, device="cuda")).mean()
    step(f"{ranks} GPUs, large batch")
    del loss


def more_gpus() -> None:
    limit_card(LARGE_CARD)
    for ranks in (2, 8, 32):
        with fake_group(ranks):
            rest_and_forward(ranks)
        clear()


def print_peaks(name: str, make_model: Callable[[], nn.Module]) -> None:
    model = make_model()
    peaks = [torch.cuda.max_memory_allocated()]
    optimizer = AdamW(model.parameters())
    x = torch.randn(128, WIDTH, device="cuda")
    for _ in range(3):
        torch.cuda.reset_peak_memory_stats()
        model(x).mean().backward()
        passes = torch.cuda.max_memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        optimizer.step()
        optimizer.zero_grad()
    peaks += [passes, torch.cuda.max_memory_allocated(), torch.cuda.memory_allocated()]
    print(f"{name:<28}", *(f"{count / 2**20:>8.0f}" for count in peaks))


def compare_options() -> None:
    """These options exist only in PyTorch, so the scenario has no such program."""
    limit_card(LARGE_CARD)
    print(f"\n{'MiB':<28}", *(f"{title:>8}" for title in ("set-up", "passes", "update", "at rest")))
    options: dict[str, Callable[[], nn.Module]] = {
        "DDP": replicated,
        "DDP, gradients as views": with_bucket_views,
        "FSDP, only the whole model": sharded_as_one,
        "FSDP, no resharding": lambda: sharded(new_model(), reshard_after_forward=False),
        "FSDP, each block": lambda: sharded(new_model()),
        "FSDP, each block, from meta": sharded_from_meta,
    }
    for name, make_model in options.items():
        with fake_group(RANKS):
            print_peaks(name, make_model)
        clear()


if __name__ == "__main__":
    # Backward's own thread could otherwise still hold one program's model when the next starts.
    torch.autograd.set_multithreading_enabled(False)
    for program in (one_gpu, broken, ddp, shard_state, shard_gradients, fixed, more_gpus):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        clear()
    compare_options()
