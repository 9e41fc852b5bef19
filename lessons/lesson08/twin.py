"""Lesson 08 in PyTorch: one triplet loss over many batches, in the memory of one batch.

Run it as it is on any machine with torch. It checks the gradients on the CPU, and measures the
bytes if there is a GPU.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

BATCH, WIDTH = 32, 128


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


# ANCHOR: loss
def hard_triplet_loss(embeddings: Tensor, people: Tensor, margin: float = 0.2) -> Tensor:
    with torch.no_grad():
        squares = embeddings.pow(2).sum(1, keepdim=True)
        distances = embeddings @ embeddings.T * -2 + squares + squares.T
        same = (people[:, None] == people).to(embeddings.device)
        positives = distances.masked_fill(~same, -torch.inf).argmax(1)
        negatives = distances.masked_fill(same, torch.inf).argmin(1)

    def distance(to: Tensor) -> Tensor:
        return (embeddings.index_select(0, to) - embeddings).pow(2).sum(1)

    return (distance(positives) - distance(negatives) + margin).relu().mean()
    # ANCHOR_END: loss


# ANCHOR: solution
def random_state(device: torch.device) -> list[Tensor]:
    on_gpu = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    return [torch.get_rng_state(), *on_gpu]


def set_random_state(state: list[Tensor], device: torch.device) -> None:
    torch.set_rng_state(state[0])
    if device.type == "cuda":
        torch.cuda.set_rng_state(state[1], device)


def cached_backward(
    model: nn.Module, batches: list[Tensor], loss_fn: Callable[[Tensor], Tensor]
) -> float:
    """Adds the gradients of one loss over all the batches, which are on the host."""
    device = next(model.parameters()).device
    start = random_state(device)
    buffers = [buffer.to("cpu", copy=True) for buffer in model.buffers()]

    # 1. Every embedding, without a graph.
    with torch.no_grad():
        embeddings = torch.cat([model(batch.to(device)) for batch in batches])

    # 2. The loss, and its gradient for the embeddings.
    loss = loss_fn(embeddings.requires_grad_())
    loss.backward()
    assert embeddings.grad is not None
    value, gradients = loss.item(), embeddings.grad.split([len(batch) for batch in batches])
    del loss, embeddings

    # 3. Back to how things were before step 1, for dropout and for batch norm.
    end = random_state(device)
    set_random_state(start, device)
    for buffer, before in zip(model.buffers(), buffers, strict=True):
        buffer.copy_(before)
    torch.clear_autocast_cache()  # older versions would reuse step 1's casts, which have no graph

    # 4. Each batch again, with a graph, and backward from its rows of the gradient.
    for batch, gradient in zip(batches, gradients, strict=True):
        model(batch.to(device)).backward(gradient)
    set_random_state(end, device)
    return value
    # ANCHOR_END: solution


def kept_backward(
    model: nn.Module, batches: list[Tensor], loss_fn: Callable[[Tensor], Tensor]
) -> float:
    """What `cached_backward` must agree with: the same batches, with their graphs kept."""
    device = next(model.parameters()).device
    loss = loss_fn(torch.cat([model(batch.to(device)) for batch in batches]))
    loss.backward()
    return loss.item()


def encoder(channels: int, dropout: float) -> nn.Module:
    def block(inputs: int) -> list[nn.Module]:
        conv = nn.Conv2d(inputs, channels, 3, padding=1, bias=False)
        return [conv, nn.BatchNorm2d(channels), nn.ReLU()]

    features = [*block(3), nn.Dropout(dropout), *block(channels)]
    return nn.Sequential(
        *features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, WIDTH)
    )


def people(photos: int) -> Tensor:
    return torch.arange(photos) % (photos // 4)


def check_gradients(device: str) -> None:
    def outcome(
        backward: Callable[..., float], sizes: list[int], dropout: float
    ) -> dict[str, Tensor]:
        torch.manual_seed(0)
        model = encoder(8, dropout).to(device)
        batches = list(torch.randn(sum(sizes), 3, 6, 6).split(sizes))
        loss = backward(model, batches, partial(hard_triplet_loss, people=people(sum(sizes))))
        gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
        return {
            "gradients": torch.cat([gradient.flatten() for gradient in gradients]),
            "loss": torch.tensor(loss),
            "running statistics": torch.cat([buffer.flatten() for buffer in model.buffers()]),
            "next random number": torch.rand(1, device=device),
        }

    def error(actual: Tensor, expected: Tensor) -> float:
        return ((actual - expected).abs().max() / expected.abs().max()).item()

    sizes = [8, 8, 8, 8, 4]
    cached, kept = outcome(cached_backward, sizes, 0.3), outcome(kept_backward, sizes, 0.3)
    for name in kept:
        off = error(cached[name], kept[name])
        assert off < 1e-4, f"{name}: off by {off}"
        print(f"checked on {device} against kept graphs: {name}, error {off:.0e}")

    cached, large = outcome(cached_backward, sizes, 0.0), outcome(kept_backward, [sum(sizes)], 0.0)
    off = error(cached["gradients"], large["gradients"])
    assert off > 1e-2, "batch norm should tell five batches from one"
    print(f"compared on {device} with one large batch: gradients differ by {off:.0%}")


def setup() -> tuple[nn.Module, list[Tensor]]:
    limit_card(1200)
    model = encoder(64, 0.1).cuda()
    step("model")
    return model, [torch.randn(BATCH, 3, 128, 128) for _ in range(8)]


def broken() -> None:
    model, batches = setup()
    embeddings = []
    for batch in batches:
        embeddings.append(model(batch.cuda()))
        step(f"batch {len(embeddings)}")
    hard_triplet_loss(torch.cat(embeddings), people(8 * BATCH)).backward()


def detached() -> None:
    model, batches = setup()
    embeddings = [model(batch.cuda()).detach() for batch in batches]
    joined = torch.cat(embeddings).requires_grad_()
    step("8 batches")
    hard_triplet_loss(joined, people(8 * BATCH)).backward()
    reached = sum(weight.grad is not None for weight in model.parameters())
    print(f"after backward, {reached} of the model's weights have a gradient")


def ordinary() -> None:
    model, batches = setup()
    for batch in batches:
        embeddings = model(batch.cuda())
        hard_triplet_loss(embeddings, people(BATCH)).backward()
        del embeddings
    step("8 batches")


def fixed() -> None:
    model, all_batches = setup()
    for count in (2, 4, 8):
        batches, labels = all_batches[:count], people(count * BATCH)
        # ANCHOR: use
        model.zero_grad()
        cached_backward(model, batches, partial(hard_triplet_loss, people=labels))
        # ANCHOR_END: use
        step(f"{count} batches")


if __name__ == "__main__":
    check_gradients("cpu")
    if not torch.cuda.is_available():
        raise SystemExit("There is no GPU, so no bytes were measured.")
    for program in (broken, detached, ordinary, fixed):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
