"""Lesson 13 in PyTorch: loops that keep nothing, as far as one can see, and grow all the same.

Run it as it is on any CUDA machine with torch. If a program that should fit runs out of memory on
your GPU, raise SMALL_CARD. The garbage collector runs only where this file says so.
"""

import gc
from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

BATCH = (512, 256)
SMALL_CARD = 10


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


def new_batch() -> Tensor:
    return torch.randn(BATCH, device="cuda")


def encoder() -> nn.Sequential:
    return nn.Sequential(nn.Linear(256, 512, bias=False), nn.ReLU()).cuda()


def train(model: nn.Module, observe: Callable[[Tensor], None] = lambda _: None) -> None:
    model.zero_grad()
    features = model(new_batch())
    observe(features)
    loss = features.mean()
    del features
    loss.backward()


class Stats:
    def __init__(self) -> None:
        self.mean = torch.zeros(512, device="cuda")
        self.variance = torch.ones(512, device="cuda")

    def track_mean(self, features: Tensor) -> None:
        self.mean.mul_(0.9).add_(features.mean(0) * 0.1)

    def track_both(self, features: Tensor) -> None:
        self.track_mean(features)
        self.variance.mul_(0.9).add_((features - self.mean).pow(2).mean(0) * 0.1)

    # ANCHOR: fixed
    def track_without_graph(self, features: Tensor) -> None:
        with torch.no_grad():
            self.track_both(features)

    # ANCHOR_END: fixed


def track(update: Callable[[Stats, Tensor], None]) -> None:
    limit_card(SMALL_CARD)
    model, stats = encoder(), Stats()
    step("model and statistics")
    for index in range(1, 8):
        train(model, lambda features: update(stats, features))
        step(f"step {index}")


def mean() -> None:
    track(Stats.track_mean)


def broken() -> None:
    track(Stats.track_both)


def fixed() -> None:
    track(Stats.track_without_graph)


def explained() -> None:
    model, stats = encoder(), Stats()
    train(model, stats.track_both)
    train(model, stats.track_both)
    step("two steps")
    train(model, stats.track_both)
    step("one more")


def hook() -> None:
    model = encoder()
    seen: list[Tensor] = []
    handle = model.register_forward_hook(
        lambda _module, _input, output, keep=seen.append: keep(output.detach())
    )
    train(model)
    step("look at one batch")
    del seen
    step("drop the list")
    for index in range(1, 4):
        train(model)
        step(f"step {index}")
    handle.remove()
    step("remove the hook")


def pool() -> None:
    generator = encoder().append(nn.Linear(512, 64, bias=False).cuda())
    critic = nn.Linear(64, 64, bias=False).cuda()
    step("models")
    images: deque[Tensor] = deque(maxlen=4)
    for index in range(1, 7):
        images.append(generator(new_batch()))
        critic(images[0].detach()).mean().backward()
        step(f"step {index}")
    images = deque(image.detach() for image in images)
    step("detach the pool")


class KeptExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        output = x.exp()
        ctx.output = output
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return grad * ctx.output


# ANCHOR: saved
class SavedExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        output = x.exp()
        ctx.save_for_backward(output)  # not: ctx.output = output
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return grad * ctx.saved_tensors[0]


# ANCHOR_END: saved


def train_through(op: Callable[[Tensor], Tensor]) -> None:
    model = encoder()
    for index in range(1, 4):
        model.zero_grad()
        op(model(new_batch())).mean().backward()
        step(f"step {index}")
    del model
    step("drop the model")


def cycle() -> None:
    train_through(KeptExp.apply)
    gc.collect()
    print(f"collector: {torch.cuda.memory_allocated() / 2**20:g} MiB are left after gc.collect()")

    gc.enable()
    model = encoder()
    for _ in range(500):
        KeptExp.apply(model(new_batch())).mean().backward()
    gc.disable()
    peak = torch.cuda.max_memory_allocated() / 2**20
    print(f"collector: left to itself for 500 steps, it lets the peak reach {peak:.0f} MiB")


def saved() -> None:
    train_through(SavedExp.apply)


# ANCHOR: bound_method
class StoredMethod(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("table", torch.ones(1024, 1024, device="cuda"))
        self.run = self.scale  # a cycle: the module holds the method, which holds the module

    def scale(self, x: Tensor) -> Tensor:
        return x * self.table
        # ANCHOR_END: bound_method


# ANCHOR: plain_method
class PlainMethod(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("table", torch.ones(1024, 1024, device="cuda"))

    def run(self, x: Tensor) -> Tensor:
        return self.scale(x)

    def scale(self, x: Tensor) -> Tensor:
        return x * self.table
        # ANCHOR_END: plain_method


def make_and_delete(module_class: type[nn.Module]) -> None:
    for _ in range(4):
        module = module_class()
        del module
    left = torch.cuda.memory_allocated() / 2**20
    gc.collect()
    collected = torch.cuda.memory_allocated() / 2**20
    name = module_class.__name__
    print(f"modules: {name}: {left:g} MiB are left after del, and {collected:g} after gc.collect()")


if __name__ == "__main__":
    gc.disable()
    for program in (mean, broken, explained, fixed, hook, pool, cycle, saved):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        limit_card(2048)
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    print()
    make_and_delete(StoredMethod)
    make_and_delete(PlainMethod)
