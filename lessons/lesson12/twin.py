"""Lesson 12 in PyTorch: four ways to save less, when one graph does not fit.

Run it as it is on any CUDA machine with torch. `transformer` needs a GPU of 12 GiB. If a program
that should fit runs out of memory on your GPU, raise SMALL_CARD.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

SMALL_CARD = 18
LARGE_CARD = 2048
BATCH, TOKENS, WIDTH, HEADS = 8, 2048, 512, 8


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


def layers(count: int) -> nn.Module:
    pairs = [(nn.Linear(256, 256, bias=False), nn.Tanh()) for _ in range(count)]
    return nn.Sequential(*(layer for pair in pairs for layer in pair)).cuda()


def new_batch() -> Tensor:
    return torch.randn(1024, 256, device="cuda")


def segments(count: int) -> list[nn.Module]:
    return [layers(16 // count) for _ in range(count)]


# ANCHOR: checkpointed
def checkpointed(segments: list[nn.Module], x: Tensor) -> Tensor:
    for segment in segments:
        x = checkpoint(segment, x, use_reentrant=False)
    return x
    # ANCHOR_END: checkpointed


def broken() -> None:
    limit_card(SMALL_CARD)
    model = layers(16)
    step("model")
    loss = model(new_batch()).mean()
    step("forward")
    loss.backward()
    step("backward")


def fixed() -> None:
    limit_card(SMALL_CARD)
    model = segments(4)
    step("model")
    loss = checkpointed(model, new_batch()).mean()
    step("forward")
    loss.backward()
    step("backward")


def cuts() -> None:
    limit_card(LARGE_CARD)
    plain = layers(16)
    plain(new_batch()).mean().backward()
    step("no checkpoint")
    del plain
    for count in (1, 2, 4, 8, 16):
        model = segments(count)
        checkpointed(model, new_batch()).mean().backward()
        step(f"segments of {16 // count}")
        del model


class Block(nn.Module):
    """A transformer block with fused attention."""

    def __init__(self) -> None:
        super().__init__()
        self.query_key_value = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.attention_output = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def attend(self, x: Tensor) -> Tensor:
        parts = self.query_key_value(x).reshape(BATCH, TOKENS, 3 * HEADS, -1).transpose(1, 2)
        heads = F.scaled_dot_product_attention(*parts.chunk(3, 1), is_causal=True)
        return self.attention_output(heads.transpose(1, 2).reshape(x.shape))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attend(x)
        return x + self.mlp(x)


def transformer() -> None:
    limit_card(12 * 1024)
    with torch.device("cuda"):
        model = nn.Sequential(*(Block() for _ in range(16)))
    model(torch.randn(BATCH, TOKENS, WIDTH, device="cuda")).mean().backward()
    model.zero_grad()
    step("no checkpoint")
    for length in (8, 4, 2, 1):
        groups = [model[start : start + length] for start in range(0, 16, length)]
        checkpointed(groups, torch.randn(BATCH, TOKENS, WIDTH, device="cuda")).mean().backward()
        model.zero_grad()
        step(f"segments of {length}")


# ANCHOR: host_input
def host_input_alone(segment: nn.Module, x: Tensor) -> Tensor:
    return checkpoint(lambda x: segment(x.cuda()), x, use_reentrant=False)  # wrong with dropout


def with_an_empty_tensor(segment: nn.Module, x: Tensor) -> Tensor:
    on_gpu = torch.empty(0, device="cuda")
    return checkpoint(lambda x, _: segment(x.cuda()), x, on_gpu, use_reentrant=False)
    # ANCHOR_END: host_input


def report_masks(run: Callable[[nn.Module, Tensor], Tensor]) -> None:
    """Dropout's masks are the same exactly if both runs start from one state of the generator."""
    segment, states = nn.Sequential(nn.Dropout(0.1), layers(1)), []
    segment.register_forward_pre_hook(lambda *_: states.append(torch.cuda.get_rng_state()))
    run(segment, torch.randn(1024, 256)).mean().backward()
    masks = "the same" if torch.equal(*states) else "different"
    print(f"host-input: {run.__name__}: the two runs draw {masks} masks")


def compare_offloading(model: nn.Module, forward: Callable[[], Tensor]) -> None:
    step("model")
    loss = forward()
    step("forward")
    loss.backward()
    del loss
    model.zero_grad()
    step("backward")

    # ANCHOR: offload
    with torch.autograd.graph.save_on_cpu():
        loss = forward()
    step("offloaded forward")
    loss.backward()
    # ANCHOR_END: offload
    del loss
    model.zero_grad()
    step("offloaded backward")


def offload_deep() -> None:
    limit_card(LARGE_CARD)
    model = layers(16)
    compare_offloading(model, lambda: model(new_batch()).mean())


def offload_wide() -> None:
    limit_card(LARGE_CARD)
    head = nn.Linear(256, 4096, bias=False).cuda()
    x, labels = new_batch(), torch.randint(4096, (1024,), device="cuda")
    compare_offloading(head, lambda: F.cross_entropy(head(x), labels))


def freeze(weights: list[nn.Parameter]) -> None:
    for weight in weights:
        weight.requires_grad_(False)


def frozen() -> None:
    limit_card(LARGE_CARD)
    choices = {"none frozen": (0, 0), "first 12 frozen": (0, 12), "last 12 frozen": (4, 16)}
    for label, (start, end) in choices.items():
        model = layers(16)
        freeze(list(model.parameters())[start:end])
        model(new_batch()).mean().backward()
        step(label)
        del model


def in_place() -> None:
    limit_card(LARGE_CARD)
    widen = nn.Linear(256, 4096, bias=False).cuda()
    step("model")
    with torch.no_grad():
        widen(new_batch()).relu().mean()
        step("inference, relu")
        widen(new_batch()).relu_().mean()
        step("inference, relu_")

    widen(new_batch()).relu().mean().backward()
    widen.zero_grad()
    step("training, relu")
    widen(new_batch()).relu_().mean().backward()
    widen.zero_grad()
    step("training, relu_")


def overwritten() -> None:
    limit_card(LARGE_CARD)
    model = layers(1)
    hidden = model(new_batch())
    hidden += 1
    step("forward")
    try:
        hidden.mean().backward()
    except RuntimeError as error:
        print(f"backward: {error}")


if __name__ == "__main__":
    for program in (
        broken,
        fixed,
        cuts,
        transformer,
        offload_deep,
        offload_wide,
        frozen,
        in_place,
        overwritten,
    ):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    print()
    report_masks(host_input_alone)
    report_masks(with_an_empty_tensor)
