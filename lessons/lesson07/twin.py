"""Lesson 07 in PyTorch: a loss of many noisy passes, in the memory of one.

Run it as it is on any machine with torch. It checks the gradients on the CPU, and measures the
bytes if there is a GPU. The recordings were made on a mock GPU, where every value reads as 0.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

Loss = Callable[[Tensor, Tensor, Tensor, int], tuple[Tensor, Tensor]]


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.Dropout(0.1))
        self.logits = nn.Conv2d(8, 2, 1)
        self.sigma = nn.Conv2d(8, 2, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(images)
        return self.logits(features), self.sigma(features).sigmoid()


# ANCHOR: solution
def sample(logits: Tensor, sigma: Tensor) -> Tensor:
    return sigma * torch.randn_like(logits) + logits


def term(s: Tensor, labels: Tensor) -> Tensor:
    return ((s.exp().sum(-1, keepdim=True).log() - s) * labels).exp()


def class_sums(s: Tensor) -> Tensor:
    return s.detach().softmax(1)[:, 0].sum(2).sum(1).cpu()


def replayed_loss(
    logits: Tensor, sigma: Tensor, labels: Tensor, passes: int
) -> tuple[Tensor, Tensor]:
    """Returns the loss, ready for backward, and on the host each pass's sums, [passes, batch]."""
    # 1. The total, without a graph. At its end, fork_rng restores the random number generator.
    total, sums = torch.zeros_like(logits), []
    with torch.no_grad(), torch.random.fork_rng([logits.device] if logits.is_cuda else []):
        for _ in range(passes):
            s = sample(logits, sigma)
            total += term(s, labels)
            sums.append(class_sums(s))
            del s

    # 2. The loss, and its gradient for the total.
    total.requires_grad_()
    loss = (total / passes).log().mean()
    loss.backward()

    # 3. The same noise again, with a backward for each pass that stops short of the network.
    logits_leaf = logits.detach().requires_grad_()
    sigma_leaf = sigma.detach().requires_grad_()
    for _ in range(passes):
        term(sample(logits_leaf, sigma_leaf), labels).backward(total.grad)

    # 4. A tensor with the loss's value, whose backward hands those gradients to the network.
    assert logits_leaf.grad is not None and sigma_leaf.grad is not None
    surrogate = (logits * logits_leaf.grad).sum() + (sigma * sigma_leaf.grad).sum()
    return surrogate - surrogate.detach() + loss.detach(), torch.stack(sums)
    # ANCHOR_END: solution


def plain_loss(logits: Tensor, sigma: Tensor, labels: Tensor, passes: int) -> tuple[Tensor, Tensor]:
    total, sums = torch.zeros_like(logits), []
    for _ in range(passes):
        s = sample(logits, sigma)
        total += term(s, labels)
        sums.append(class_sums(s))
        del s
    return (total / passes).log().mean(), torch.stack(sums)


# ANCHOR: checkpointed
def checkpointed_loss(
    logits: Tensor, sigma: Tensor, labels: Tensor, passes: int
) -> tuple[Tensor, Tensor]:
    def one_pass(logits: Tensor, sigma: Tensor) -> Tensor:
        return term(sample(logits, sigma), labels)

    total, sums = torch.zeros_like(logits), []
    for _ in range(passes):
        # one_pass runs twice, so the sums are collected outside it, from the same noise.
        with torch.no_grad(), torch.random.fork_rng([logits.device] if logits.is_cuda else []):
            sums.append(class_sums(sample(logits, sigma)))
        total += checkpoint(one_pass, logits, sigma, use_reentrant=False)
    return (total / passes).log().mean(), torch.stack(sums)
    # ANCHOR_END: checkpointed


def train_step(
    network: Network, loss_fn: Loss, passes: int, size: tuple[int, int], device: str
) -> tuple[Tensor, Tensor]:
    labels = torch.rand(4, 2, *size, device=device)
    # ANCHOR: use
    logits, sigma = network(torch.randn(4, 1, *size, device=device))
    loss, sums = loss_fn(logits, sigma, labels, passes)
    loss.backward()
    spread = sums.std(0)
    # ANCHOR_END: use
    return loss.detach(), spread


def check_gradients(device: str) -> None:
    """Compares every weight's gradient, the loss, the spread and the next number drawn."""

    def outcome(loss_fn: Loss) -> list[Tensor]:
        torch.manual_seed(0)
        network = Network().to(device)
        loss, spread = train_step(network, loss_fn, 50, (8, 8), device)
        gradients = [
            weight.grad.flatten() for weight in network.parameters() if weight.grad is not None
        ]
        return [torch.cat(gradients), loss, spread, torch.rand(1, device=device)]

    expected = outcome(plain_loss)
    for loss_fn in (replayed_loss, checkpointed_loss):
        pairs = zip(outcome(loss_fn), expected, strict=True)
        errors = [(ours - plain).abs().max() / plain.abs().max() for ours, plain in pairs]
        error = torch.stack(errors).max().item()
        assert error < 1e-4, f"{loss_fn.__name__} is off by {error}"
        print(f"checked on {device}: {loss_fn.__name__} agrees with plain_loss, to {error:.0e}")


def try_passes(loss_fn: Loss, counts: list[int]) -> None:
    limit_card(3000)
    network = Network().cuda()
    for passes in counts:
        train_step(network, loss_fn, passes, (512, 1024), "cuda")
        network.zero_grad()
        step(f"{passes} passes")


def broken() -> None:
    try_passes(plain_loss, [5, 10, 50, 60])


def fixed() -> None:
    try_passes(replayed_loss, [5, 50, 5000])


def checkpointed() -> None:
    try_passes(checkpointed_loss, [5, 50, 500])


def values() -> None:
    for name, loss_fn in (("plain", plain_loss), ("replayed", replayed_loss)):
        torch.manual_seed(0)
        network = Network().cuda()
        loss, spread = train_step(network, loss_fn, 50, (32, 32), "cuda")
        step(name)
        print(f"loss {loss.item():.2f}, spread {spread.tolist()}")
        del network, loss


if __name__ == "__main__":
    check_gradients("cpu")
    if not torch.cuda.is_available():
        raise SystemExit("There is no GPU, so no bytes were measured.")
    for program in (broken, fixed, checkpointed, values):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
