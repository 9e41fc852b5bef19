"""Lesson 17 in PyTorch: what fused attention saves, and when it is silently not fused.

Run it as it is on any CUDA machine with torch. The card must support bfloat16.
"""

import warnings
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.profiler import ProfilerActivity, profile
from torch.utils.checkpoint import checkpoint

attend = F.scaled_dot_product_attention
SHAPE = (4, 8, 1024, 64)


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<32} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def random(*shape: int) -> Tensor:
    return torch.randn(*shape, device="cuda").bfloat16()


def trainable_inputs(key_heads: int = 8) -> list[Tensor]:
    inputs = [random(4, heads, 1024, 64).requires_grad_() for heads in (8, key_heads, key_heads)]
    step("inputs")
    return inputs


def broken() -> None:
    q, k, v = (random(4096, 64) for _ in range(3))
    step("inputs")
    _output = attend(q, k, v)
    step("attention")


def fixed() -> None:
    q, k, v = (random(4096, 64) for _ in range(3))
    step("inputs")
    # ANCHOR: fixed
    # [length, head size] becomes [1, 1, length, head size], and the result goes back.
    _output = F.scaled_dot_product_attention(q[None, None], k[None, None], v[None, None])[0, 0]
    # ANCHOR_END: fixed
    step("attention")


def by_hand(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.mT).mul(0.125).softmax(-1) @ v


def fallback(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return attend(q[None], k[None], v[None])


def forward_and_backward(name: str, form: Callable[..., Tensor], inputs: list[Tensor]) -> None:
    output = form(*inputs)
    step(f"{name}: forward")
    output.mean().backward()
    del output
    for tensor in inputs:
        tensor.grad = None
    step(f"{name}: backward")


def saved() -> None:
    inputs = trainable_inputs()
    forward_and_backward("fused", attend, inputs)
    forward_and_backward("by hand", by_hand, inputs)
    forward_and_backward("fallback", fallback, inputs)
    forward_and_backward(
        "checkpointed", lambda *qkv: checkpoint(fallback, *qkv, use_reentrant=False), inputs
    )


def fallbacks() -> None:
    q, k, v = (random(*SHAPE) for _ in range(3))
    by_column = random(4, 8, 64, 1024)
    step("inputs")
    attend(q, k, v)
    step("four dimensions")
    attend(q.flatten(0, 1), k.flatten(0, 1), v.flatten(0, 1))
    step("three dimensions")
    attend(q[None], k[None], v[None])
    step("five dimensions")
    attend(q, k[:1], v[:1])
    step("keys that broadcast")
    k, v = k[:1], v[:1]
    # ANCHOR: expand
    attend(q, k.expand(len(q), -1, -1, -1), v.expand(len(q), -1, -1, -1))
    # ANCHOR_END: expand
    step("keys expanded")
    attend(q, by_column.mT, q)
    step("keys transposed")
    attend(q, by_column.mT.contiguous(), q)
    step("keys made contiguous")


def masks() -> None:
    q, k, v = trainable_inputs()

    def four_layers(label: str, mask: Tensor | None) -> None:
        x = q
        for _ in range(4):
            x = attend(x, k, v, attn_mask=mask, is_causal=mask is None)
        step(label)

    visible = torch.ones(1024, 1024, dtype=torch.bool, device="cuda").tril()
    is_token = torch.ones(4, 1, 1, 1024, dtype=torch.bool, device="cuda")
    step("bool masks")
    four_layers("causal flag", None)
    four_layers("padding mask", is_token)
    four_layers("bool mask", visible)
    four_layers("expanded bool mask", visible.expand(4, 8, 1024, 1024))
    # ANCHOR: additive
    # Once, before the first layer. Under autocast, use the type that autocast casts to.
    additive = torch.zeros_like(visible, dtype=q.dtype).masked_fill(~visible, -torch.inf)
    # ANCHOR_END: additive
    four_layers("additive mask", additive)


def shared_keys() -> None:
    def repeated(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return attend(q, k.repeat_interleave(4, 1), v.repeat_interleave(4, 1))

    # ANCHOR: shared
    def shared(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return F.scaled_dot_product_attention(q, k, v, enable_gqa=True)
        # ANCHOR_END: shared

    inputs = trainable_inputs(key_heads=2)
    forward_and_backward("repeated", repeated, inputs)
    forward_and_backward("shared", shared, inputs)


# ANCHOR: kernels
def attention_kernels(run: Callable[[], object]) -> set[str]:
    with profile(activities=[ProfilerActivity.CPU]) as recording:
        run()
    return {event.name for event in recording.events() if "::_scaled_dot_product" in event.name}
    # ANCHOR_END: kernels


# ANCHOR: only_fused
def without_fallback(run: Callable[[], object]) -> object:
    fused = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION]
    with sdpa_kernel(fused):
        return run()
    # ANCHOR_END: only_fused


def print_kernels() -> None:
    """What the chapter says about the choice of a kernel. These calls have no twin in Rust."""
    x, odd = random(2, 2, 64, 16), random(2, 2, 64, 12)
    mask = torch.ones(64, 64, dtype=torch.bool, device="cuda")
    calls: dict[str, Callable[[], object]] = {
        "bf16": lambda: attend(x, x, x),
        "dropout": lambda: attend(x, x, x, dropout_p=0.1),
        "a mask": lambda: attend(x, x, x, mask),
        "f32": lambda: attend(x.float(), x.float(), x.float()),
        "lower right": lambda: attend(x[:, :, 48:], x, x, causal_lower_right(16, 64)),
        "f64": lambda: attend(x.double(), x.double(), x.double()),
        "a transposed mask": lambda: attend(x, x, x, mask.mT),
        "a head of 12": lambda: attend(odd, odd, odd),
        "a head of 12 and a mask": lambda: attend(odd, odd, odd, mask),
    }
    with torch.inference_mode():
        for name, call in calls.items():
            print(f"{name}:", *sorted(attention_kernels(call)))

    layer, tokens = nn.MultiheadAttention(16, 2, device="cuda"), x[0].float()
    print("need_weights=True:", attention_kernels(lambda: layer(tokens, tokens, tokens)))
    without_weights = attention_kernels(lambda: layer(tokens, tokens, tokens, need_weights=False))
    print("need_weights=False:", *without_weights)

    with warnings.catch_warnings(record=True) as reasons:
        warnings.simplefilter("always")
        try:
            without_fallback(lambda: fallback(x, x, x))
        except RuntimeError as error:
            for reason in reasons:
                print("UserWarning:", str(reason.message).split(" (Triggered")[0])
            print("RuntimeError:", error)


if __name__ == "__main__":
    for program in (broken, fixed, saved, fallbacks, masks, shared_keys):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        program()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    print()
    print_kernels()
