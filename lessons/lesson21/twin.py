"""Lesson 21 in PyTorch: fine-tuning a Llama of 1B weights on a card of 24 GiB.

Run it as it is on any CUDA machine with torch. The model is written out here, and allocates as
transformers and peft do. A program that needs more than your card has prints "out of memory".
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

VOCABULARY, HIDDEN, INTERMEDIATE, BLOCKS = 128_256, 2048, 8192, 16
HEADS, KEY_VALUE_HEADS, HEAD_DIM = 32, 8, 64
BATCH, TOKENS, RANK, CHUNKS = 4, 4096, 16, 16
SMALL_CARD, LARGE_CARD = 24, 78


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(gib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (gib * 2**30 + 2**19) / total))


def linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False, dtype=torch.bfloat16, device="cuda")


class RMSNorm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(HIDDEN, dtype=torch.bfloat16, device="cuda"))

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        variance = wide.pow(2).mean(-1, keepdim=True)
        wide = wide * torch.rsqrt(variance + 1e-5)
        return self.weight * wide.to(x.dtype)


# ANCHOR: adapter
class Adapted(nn.Module):
    """A frozen layer, and beside it two thin matrices that are trained."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = linear(base.in_features, RANK)
        self.up = linear(RANK, base.out_features)
        nn.init.zeros_(self.up.weight)

    def forward(self, x: Tensor) -> Tensor:
        out = self.base(x)
        dtype, x = out.dtype, x.float()
        out = out + self.up(self.down(x)) * (8 / RANK)
        return out.to(dtype)
        # ANCHOR_END: adapter


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x[..., : HEAD_DIM // 2], x[..., HEAD_DIM // 2 :]
    return x * cos.unsqueeze(1) + torch.cat((-second, first), -1) * sin.unsqueeze(1)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query: nn.Module = linear(HIDDEN, HEADS * HEAD_DIM)
        self.key = linear(HIDDEN, KEY_VALUE_HEADS * HEAD_DIM)
        self.value: nn.Module = linear(HIDDEN, KEY_VALUE_HEADS * HEAD_DIM)
        self.output = linear(HEADS * HEAD_DIM, HIDDEN)
        self.gate = linear(HIDDEN, INTERMEDIATE)
        self.up = linear(HIDDEN, INTERMEDIATE)
        self.down = linear(INTERMEDIATE, HIDDEN)
        self.attention_norm, self.mlp_norm = RMSNorm(), RMSNorm()

    def attention(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        query, key, value = (
            layer(x).unflatten(-1, (-1, HEAD_DIM)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        query, key = rotate(query, cos, sin), rotate(key, cos, sin)
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        return self.output(mixed.transpose(1, 2).contiguous().flatten(2))

    def mlp(self, x: Tensor) -> Tensor:
        return self.down(F.silu(self.gate(x)) * self.up(x))

    # transformers also gives each block the positions, which it does not use.
    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, _positions: Tensor) -> Tensor:
        x = x + self.attention(self.attention_norm(x), cos, sin)
        return x + self.mlp(self.mlp_norm(x))


class Llama(nn.Module):
    def __init__(self, lora: bool, checkpoints: bool) -> None:
        super().__init__()
        self.checkpoints = checkpoints
        self.embedding = nn.Embedding(VOCABULARY, HIDDEN, dtype=torch.bfloat16, device="cuda")
        blocks = [Block() for _ in range(BLOCKS)]
        self.blocks = nn.ModuleList(blocks)
        self.norm = RMSNorm()
        self.frequencies = (500_000 ** -(torch.arange(0, HEAD_DIM, 2) / HEAD_DIM)).cuda()
        self.original_frequencies = self.frequencies.clone()
        self.head = linear(HIDDEN, VOCABULARY)
        self.head.weight = self.embedding.weight
        if lora:
            self.requires_grad_(False)
            for block in blocks:
                assert isinstance(block.query, nn.Linear) and isinstance(block.value, nn.Linear)
                block.query, block.value = Adapted(block.query), Adapted(block.value)
            for weight in self.parameters():
                if weight.requires_grad:
                    weight.data = weight.data.float()

    def rotation(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        half = positions.unsqueeze(2).float() * self.frequencies
        angles = torch.cat((half, half), -1)
        cos, sin = angles.cos(), angles.sin()
        return cos.bfloat16(), sin.bfloat16()

    def forward(self, ids: Tensor) -> Tensor:
        """All but the head: from tokens to hidden states."""
        x = embedded = self.embedding(ids)
        if self.checkpoints:
            embedded.requires_grad_()  # as gradient_checkpointing_enable() does
        positions = torch.arange(ids.shape[1], device="cuda").unsqueeze(0)
        cos, sin = self.rotation(positions)
        # ANCHOR: checkpoints
        for block in self.blocks:
            if self.checkpoints:
                x = checkpoint(block, x, cos, sin, positions, use_reentrant=False)
            else:
                x = block(x, cos, sin, positions)
        # ANCHOR_END: checkpoints
        return self.norm(x)


def padded(labels: Tensor) -> Tensor:
    """Each token's target is the label after it, and the last token of a row has none."""
    return F.pad(labels, (0, 1), value=-100)


def whole_loss(model: Llama, ids: Tensor) -> Tensor:
    hidden = model(ids)
    logits = model.head(hidden)
    wide, labels = logits.float(), padded(ids)
    return F.cross_entropy(wide.flatten(0, 1), labels[:, 1:].flatten())


# ANCHOR: chunks
def loss_in_chunks(head: nn.Module, hidden: Tensor, targets: Tensor, chunks: int) -> Tensor:
    """`hidden` is [tokens, hidden size], and `targets` is [tokens]."""

    def summed_loss(hidden: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(head(hidden).float(), targets, reduction="sum")

    total = torch.zeros((), device=hidden.device)
    for pair in zip(hidden.chunk(chunks), targets.chunk(chunks)):
        total = total + checkpoint(summed_loss, *pair, use_reentrant=False)
    return total / (targets != -100).sum()
    # ANCHOR_END: chunks


def chunked_loss(model: Llama, ids: Tensor) -> Tensor:
    hidden = model(ids).flatten(0, 1)
    return loss_in_chunks(model.head, hidden, padded(ids)[:, 1:].flatten(), CHUNKS)


def train(model: Llama, loss_of: Callable[[Llama, Tensor], Tensor]) -> None:
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad])
    ids = torch.randint(VOCABULARY, (BATCH, TOKENS), device="cuda")
    step("model")
    for number in (1, 2):
        loss = loss_of(model, ids)
        step(f"forward {number}")
        loss.backward()
        del loss
        step(f"backward {number}")
        optimizer.step()
        optimizer.zero_grad()
        step(f"update {number}")


def broken() -> None:
    limit_card(SMALL_CARD)
    train(Llama(lora=True, checkpoints=False), whole_loss)


def all_weights() -> None:
    limit_card(LARGE_CARD)
    train(Llama(lora=False, checkpoints=False), whole_loss)


def lora() -> None:
    limit_card(LARGE_CARD)
    train(Llama(lora=True, checkpoints=False), whole_loss)


def checkpoints() -> None:
    limit_card(LARGE_CARD)
    train(Llama(lora=True, checkpoints=True), whole_loss)


def fixed() -> None:
    limit_card(SMALL_CARD)
    train(Llama(lora=True, checkpoints=True), chunked_loss)


def new_head() -> tuple[nn.Linear, Tensor, Tensor]:
    head = linear(HIDDEN, VOCABULARY).requires_grad_(False)
    hidden = torch.zeros(BATCH * TOKENS, HIDDEN, dtype=torch.bfloat16, device="cuda")
    return head, hidden.requires_grad_(), torch.randint(VOCABULARY, (len(hidden),), device="cuda")


def ignored_labels() -> None:
    limit_card(LARGE_CARD)
    head, hidden, targets = new_head()
    step("head and inputs")
    F.cross_entropy(head(hidden).float(), targets).backward()
    hidden.grad = None
    step("every label counts")

    prompt = len(targets) // 4 * 3
    targets[:prompt] = -100
    F.cross_entropy(head(hidden).float(), targets).backward()
    hidden.grad = None
    step("a quarter counts")

    F.cross_entropy(head(hidden[prompt:]).float(), targets[prompt:]).backward()
    hidden.grad = None
    step("only their logits")


# ANCHOR: built_in
def built_in_loss(head: nn.Linear, hidden: Tensor, targets: Tensor) -> Tensor:
    options = nn.LinearCrossEntropyOptions()
    return F.linear_cross_entropy(hidden, head.weight, targets, options=options)
    # ANCHOR_END: built_in


def compare_losses() -> None:
    """The engine has no linear_cross_entropy, so these figures are PyTorch's alone."""
    limit_card(LARGE_CARD)
    head, hidden, targets = new_head()

    def with_options(options: "nn.LinearCrossEntropyOptions | None") -> Tensor:
        return F.linear_cross_entropy(hidden, head.weight, targets, options=options)

    losses: dict[str, Callable[[], Tensor]] = {
        "cross_entropy in f32": lambda: F.cross_entropy(head(hidden).float(), targets),
        f"loss_in_chunks, {CHUNKS} chunks": lambda: loss_in_chunks(head, hidden, targets, CHUNKS),
        "options=None": lambda: with_options(None),
        "LinearCrossEntropyOptions()": lambda: built_in_loss(head, hidden, targets),
        "batch_chunk_size=128": lambda: with_options(
            nn.LinearCrossEntropyOptions(batch_chunk_size=128, chunking_method=None)
        ),
    }
    print(f"\n{'peak MiB of the loss':<28} {'frozen head':>12} {'trained head':>13}")
    for name, loss_of in losses.items():
        peaks = []
        for is_trained in (False, True):
            head.requires_grad_(is_trained)
            before = torch.cuda.memory_allocated()
            torch.cuda.reset_peak_memory_stats()
            loss_of().backward()
            peaks.append((torch.cuda.max_memory_allocated() - before) / 2**20)
            hidden.grad = head.weight.grad = None
        print(f"{name:<28} {peaks[0]:>12.0f} {peaks[1]:>13.0f}")


if __name__ == "__main__":
    programs = [broken, all_weights, lora, checkpoints, fixed, ignored_labels]
    for program in programs + [compare_losses] * hasattr(F, "linear_cross_entropy"):
        if program in programs:
            print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
