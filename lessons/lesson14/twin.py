"""Lesson 14 in PyTorch: where a small GPT's memory goes.

Run it as it is on a CUDA machine with torch and 4 GiB; bf16 needs an Ampere card or later. The last
lines measure the same model with fused attention, and under autocast.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 32768, 1024, 256, 4, 6
BATCH, CHUNKS = 4, 8
TOKENS = BATCH * CONTEXT

Mark = Callable[[], None]


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.is_fused = False
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x + self.attend(x, mask)
        return x + self.down(F.gelu(self.up(self.mlp_norm(x))))

    def attend(self, x: Tensor, mask: Tensor) -> Tensor:
        batch, length, size = x.shape[0], x.shape[1], x.shape[2] // self.heads
        parts = self.query_key_value(self.attention_norm(x)).chunk(3, 2)
        query, key, value = [
            part.reshape(batch, length, self.heads, size).transpose(1, 2) for part in parts
        ]
        # ANCHOR: fused
        if self.is_fused:
            mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        else:
            mixed = (query @ key.transpose(2, 3) / math.sqrt(size) + mask).softmax(-1) @ value
        # ANCHOR_END: fused
        return self.mix(mixed.transpose(1, 2).reshape(x.shape))


class Gpt(nn.Module):
    """The same as `vramlings_models::Gpt`."""

    def __init__(self, vocabulary: int, context: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, width)
        self.positions = nn.Embedding(context, width)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary, bias=False)
        self.register_buffer("mask", torch.full((context, context), -math.inf).triu(1))

    def features(self, tokens: Tensor) -> Tensor:
        length = tokens.shape[1]
        mask = self.mask.narrow(0, 0, length).narrow(1, 0, length)
        x = self.tokens(tokens) + self.positions.weight.narrow(0, 0, length)
        for block in self.blocks:
            x = block(x, mask)
        return self.norm(x)


def new_model() -> Gpt:
    model = Gpt(VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS)
    model.cuda()
    return model


def new_tokens(*shape: int) -> Tensor:
    return torch.randint(VOCABULARY, shape, device="cuda")


def train(learn: Callable[[nn.Module, list[Tensor], Mark], None]) -> None:
    model = new_model()
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, foreach=False)
    step("model")
    for index in (1, 2):
        # In a list that `learn` empties, so that no name here keeps them alive.
        batch = [new_tokens(BATCH, CONTEXT), new_tokens(TOKENS)]
        batch[0] = model.features(batch[0]).reshape(TOKENS, WIDTH)
        step(f"blocks {index}")
        learn(model.head, batch, partial(step, f"loss {index}"))
        step(f"backward {index}")
        optimizer.step()
        optimizer.zero_grad()
        step(f"update {index}")


def at_once(head: nn.Module, batch: list[Tensor], mark: Mark) -> None:
    loss = F.cross_entropy(head(batch.pop(0)), batch.pop())
    mark()
    loss.backward()


def in_chunks(head: nn.Module, batch: list[Tensor], mark: Mark) -> None:
    loss = torch.zeros((), device="cuda")
    for rows, wanted in zip(batch.pop(0).chunk(CHUNKS), batch.pop().chunk(CHUNKS)):
        loss += F.cross_entropy(head(rows), wanted) / CHUNKS
    del rows, wanted
    mark()
    loss.backward()


def chunk_by_chunk(head: nn.Module, batch: list[Tensor], mark: Mark) -> None:
    features, targets = batch.pop(0), batch.pop()
    # ANCHOR: fixed
    gradients = []
    for rows, wanted in zip(features.detach().chunk(CHUNKS), targets.chunk(CHUNKS)):
        rows = rows.detach().requires_grad_()
        (F.cross_entropy(head(rows), wanted) / CHUNKS).backward()
        gradients.append(rows.grad)
    mark()
    features.backward(torch.cat(gradients))
    # ANCHOR_END: fixed


def broken() -> None:
    train(at_once)


def chunked() -> None:
    train(in_chunks)


def fixed() -> None:
    train(chunk_by_chunk)


def lengths() -> None:
    model = new_model()
    step("model")
    for length in (128, 256, 512, 1024):
        features = model.features(new_tokens(TOKENS // length, length))
        step(f"{TOKENS // length} of {length} tokens")
        del features


def grown() -> None:
    caches = [torch.zeros(8, 512, 1024, device="cuda") for _ in range(4)]
    step("512 tokens")
    for length in range(513, 1025):
        for at in range(4):
            caches[at] = torch.cat([caches[at], torch.randn(8, 1, 1024, device="cuda")], 1)
        if length % 128 == 0:
            step(f"{length} tokens")


def preallocated() -> None:
    # ANCHOR: preallocated
    caches = [torch.zeros(8, 1024, 1024, device="cuda") for _ in range(4)]
    step("512 tokens")
    for length in range(513, 1025):
        for cache in caches:
            cache[:, length - 1 : length] = torch.randn(8, 1, 1024, device="cuda")
        if length % 128 == 0:
            step(f"{length} tokens")
    # ANCHOR_END: preallocated


def bf16() -> None:
    full, half = torch.float32, torch.bfloat16
    for name, stored, computed in (
        ("f32", full, full),
        ("bf16", half, half),
        ("mixed", full, half),
    ):
        up = torch.full((4096, 1024), 0.01, dtype=stored, device="cuda", requires_grad=True)
        down = torch.full((1024, 4096), 0.01, dtype=stored, device="cuda", requires_grad=True)
        step(f"{name} weights")
        x = torch.ones(TOKENS, 1024, dtype=computed, device="cuda", requires_grad=True)
        x = F.linear(x, up.to(computed))
        x = F.gelu(x)
        x = F.linear(x, down.to(computed))
        step(f"{name} forward")
        del x, up, down


def held_by(make: Callable[[], Tensor]) -> float:
    """The MiB that the result holds."""
    before = torch.cuda.memory_allocated()
    _result = make()
    return float(torch.cuda.memory_allocated() - before) / 2**20


# ANCHOR: only_fused
def only_fused(model: Gpt, tokens: Tensor) -> Tensor:
    fused = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION]
    with sdpa_kernel(fused):
        return model.features(tokens)
    # ANCHOR_END: only_fused


def fused_and_autocast() -> None:
    model = new_model()

    def blocks(length: int) -> float:
        return held_by(lambda: only_fused(model, new_tokens(TOKENS // length, length)))

    for length in (128, 256, 512, 1024):
        figures = []
        for is_fused in (False, True):
            for block in model.blocks:
                block.is_fused = is_fused
            figures.append(blocks(length))
        written, fused = figures
        print(
            f"attention: {length:>4} tokens: {written:.0f} MiB written out, {fused:.0f} MiB fused"
        )

    def loss(is_mixed: bool) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=is_mixed):
            features = model.features(new_tokens(BATCH, CONTEXT)).reshape(TOKENS, WIDTH)
            return F.cross_entropy(model.head(features), new_tokens(TOKENS))

    for block in model.blocks:
        block.is_fused = False
    print(f"autocast: off: the loss holds {held_by(lambda: loss(False)):.0f} MiB")
    print(f"autocast: on:  the loss holds {held_by(lambda: loss(True)):.0f} MiB")


if __name__ == "__main__":
    for program in (broken, lengths, chunked, fixed, grown, preallocated, bf16):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        program()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    print()
    fused_and_autocast()
