"""Lesson 19 in PyTorch: what `create_graph` costs, and two cycles that the collector cannot free.

Run it as it is on any CUDA machine with torch.
"""

import gc
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

Pack = Callable[[Tensor], Tensor]


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def new_critic() -> nn.Module:
    pairs = [(nn.Linear(256, 256, bias=False), nn.Tanh()) for _ in range(4)]
    return nn.Sequential(*(layer for pair in pairs for layer in pair)).cuda()


def new_batch() -> Tensor:
    return torch.randn(1024, 256, device="cuda")


def second_graph() -> None:
    critic = new_critic()
    step("critic")
    x = new_batch().requires_grad_()
    score = critic(x).sum()
    step("forward")
    (slope,) = torch.autograd.grad(score, x, create_graph=True)
    step("grad")
    slope.pow(2).mean().backward()
    step("backward")


def one_graph() -> None:
    critic = new_critic()
    step("critic")
    x = new_batch().requires_grad_()
    score = critic(x).sum()
    step("forward")
    (slope,) = torch.autograd.grad(score, x)
    step("grad")
    try:
        slope.pow(2).mean().backward()
    except RuntimeError as error:
        print(f"backward: {error}")


# ANCHOR: penalty
def penalty(critic: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
    x = batch.detach().requires_grad_()
    score = critic(x).sum()
    (slope,) = torch.autograd.grad(score, x, create_graph=True)
    return slope.pow(2).mean()
    # ANCHOR_END: penalty


def checkpointed(critic: nn.Module, x: Tensor) -> Tensor:
    for start in (0, 4):
        x = checkpoint(critic[start : start + 4], x, use_reentrant=False)
    return x


def smaller() -> None:
    critic, batch = new_critic(), new_batch()
    critic(batch).mean().backward()
    critic.zero_grad()
    step("no penalty")
    penalty(critic, batch).backward()
    critic.zero_grad()
    step("penalty")
    penalty(lambda x: checkpointed(critic, x), batch).backward()
    critic.zero_grad()
    step("with checkpoints")
    # ANCHOR: parts
    for part in batch.chunk(4):
        (penalty(critic, part) / 4).backward()
    # ANCHOR_END: parts
    critic.zero_grad()
    step("in 4 parts")


def leaky_penalty(critic: nn.Module, batch: Tensor) -> Tensor:
    x = batch.detach().requires_grad_()
    critic(x).sum().backward(create_graph=True)
    critic.zero_grad()
    return x.grad.pow(2).mean()


def train(penalty: Callable[[nn.Module, Tensor], Tensor]) -> None:
    critic = new_critic()
    step("critic")
    for number in (1, 2, 3):
        penalty(critic, new_batch()).backward()
        critic.zero_grad()
        gc.collect()
        step(f"step {number}")
    penalty(critic, new_batch())
    gc.collect()
    step("no backward")


def broken() -> None:
    train(leaky_penalty)


def fixed() -> None:
    train(penalty)


def task_loss(weights: list[Tensor], x: Tensor) -> Tensor:
    for weight in weights:
        x = F.linear(x, weight).tanh()
    return x.mean()


# ANCHOR: inner_step
def inner_step(weights: list[Tensor], examples: Tensor, second_order: bool) -> list[Tensor]:
    loss = task_loss(weights, examples)
    gradients = torch.autograd.grad(loss, weights, create_graph=second_order)
    return [weight - 0.1 * gradient for weight, gradient in zip(weights, gradients, strict=True)]
    # ANCHOR_END: inner_step


def meta_step(second_order: bool) -> None:
    start = list(new_critic().parameters())
    examples, held_out = torch.randn(2, 256, 256, device="cuda")
    step("weights and task")
    weights = start
    for number in (1, 2, 3, 4):
        weights = inner_step(weights, examples, second_order)
        step(f"inner step {number}")
    task_loss(weights, held_out).backward()
    step("outer backward")


def second_order() -> None:
    meta_step(True)


def first_order() -> None:
    meta_step(False)


def train_with_hooks(pack: Pack) -> None:
    critic = new_critic()

    def hooked(x: Tensor) -> Tensor:
        with torch.autograd.graph.saved_tensors_hooks(pack, lambda packed: packed):
            x = critic(x)
        return x.pow(2).mean()

    step("critic")
    for label, runs_backward, forward in (
        ("training", True, hooked),
        ("no backward", False, hooked),
        ("checkpoint", True, lambda x: checkpoint(hooked, x, use_reentrant=False)),
    ):
        for number in (1, 2):
            loss = forward(new_batch())
            if runs_backward:
                loss.backward()
            del loss
            critic.zero_grad()
            gc.collect()
            step(f"{label} {number}")


def hook_fixed() -> None:
    # ANCHOR: pack
    def pack(saved: Tensor) -> Tensor:
        return saved.detach()
        # ANCHOR_END: pack

    train_with_hooks(pack)


def hook() -> None:
    train_with_hooks(lambda saved: saved)


def transformer() -> None:
    """The same penalty on eight transformer blocks, with and without a checkpoint for each."""
    blocks = nn.ModuleList(
        nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0, batch_first=True, device="cuda")
        for _ in range(8)
    )
    batch = torch.randn(4, 256, 256, device="cuda")

    def plain(x: Tensor) -> Tensor:
        for block in blocks:
            x = block(x)
        return x

    def with_checkpoints(x: Tensor, reentrant: bool = False) -> Tensor:
        for block in blocks:
            x = checkpoint(block, x, use_reentrant=reentrant)
        return x

    def report(label: str, loss: Callable[[], Tensor]) -> None:
        torch.cuda.reset_peak_memory_stats()
        try:
            loss().backward()
            print(f"{label:<28}peaks at {torch.cuda.max_memory_allocated() / 2**20:.0f} MiB")
        except RuntimeError as error:
            print(f"{label}: {error}")
        blocks.zero_grad()

    # ANCHOR: math
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        report("penalty", lambda: penalty(plain, batch))
        # ANCHOR_END: math
        report("penalty, checkpoints", lambda: penalty(with_checkpoints, batch))
        report("ordinary loss", lambda: plain(batch).mean())
        report("ordinary loss, checkpoints", lambda: with_checkpoints(batch).mean())
    report("fused attention", lambda: penalty(plain, batch))
    report("reentrant", lambda: penalty(lambda x: with_checkpoints(x, reentrant=True), batch))


def clear_leaked_gradients() -> None:
    """Breaks the cycles that `broken` leaves, so that the next program starts from nothing."""
    for thing in gc.get_objects():
        if type(thing) in (Tensor, nn.Parameter) and thing.is_leaf:
            thing.grad = None


if __name__ == "__main__":
    # Backward's own thread may let go of a tensor just after `grad` has returned. On one thread,
    # every run prints the same figures.
    torch.autograd.set_multithreading_enabled(False)
    print("-- a transformer")
    transformer()
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()

    penalties = second_graph, one_graph, smaller, broken, fixed
    # `hook` comes last, because nothing frees what it leaks.
    for program in (*penalties, second_order, first_order, hook_fixed, hook):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        program()
        clear_leaked_gradients()
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
