"""Lesson 16 in PyTorch: what autocast casts, saves and caches.

Run it as it is on any CUDA machine with torch. The card must support bfloat16.
"""

import gc
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<32} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def model_and_batch() -> tuple[list[nn.Linear], Tensor]:
    model = [nn.Linear(1024, 1024, bias=False, device="cuda") for _ in range(4)]
    x = torch.randn(256, 1024, device="cuda")
    step("model and batch")
    return model, x


def broken() -> None:
    model, x = model_and_batch()
    with torch.no_grad(), torch.autocast("cuda", torch.bfloat16):
        for number, layer in enumerate(model, 1):
            x = layer(x)
            step(f"layer {number}")
    step("after the block")


def futile() -> None:
    model, x = model_and_batch()
    with torch.no_grad(), torch.autocast("cuda", torch.bfloat16):
        for layer in model:
            with torch.autocast("cuda", torch.bfloat16):
                x = layer(x)
        step("a block for each layer")
        del model, layer, x
        gc.collect()
        torch.cuda.empty_cache()
        step("drop everything")
    step("after the outer block")


def fixed() -> None:
    model, x = model_and_batch()
    # ANCHOR: fixed
    with torch.inference_mode(), torch.autocast("cuda", torch.bfloat16):
        for number, layer in enumerate(model, 1):
            x = layer(x)
            step(f"layer {number}")
    # ANCHOR_END: fixed


def uncached() -> None:
    model, x = model_and_batch()
    # ANCHOR: uncached
    with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
        for layer in model:
            x = layer(x)
        # ANCHOR_END: uncached
        step("layer 4")


def three_steps(device: str) -> list[float]:
    weight = torch.ones(1, 1, device=device, requires_grad=True)
    x = torch.ones(1, 1, device=device)
    optimizer = torch.optim.SGD([weight], lr=0.25, foreach=False)
    losses = []
    # ANCHOR: one_block_a_step
    for _ in range(3):
        with torch.autocast(device, torch.bfloat16):  # only forward and the loss
            loss = F.mse_loss(F.linear(x, weight), torch.zeros_like(x))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        # ANCHOR_END: one_block_a_step
        losses.append(loss.item())
        del loss
    return losses


def stale() -> None:
    with torch.autocast("cuda", torch.bfloat16):
        three_steps("cuda")
    step("a block around the loop")
    three_steps("cuda")
    step("a block for each forward")

    # A mock GPU computes no values, so the losses that are shown come from the host.
    with torch.autocast("cpu", torch.bfloat16):
        print("a block around the loop:", three_steps("cpu"))
    with torch.autocast("cpu", enabled=False):
        print("a disabled block around the loop:", three_steps("cpu"))
    print("a block for each forward:", three_steps("cpu"))


def saves() -> None:
    layer = nn.Linear(2048, 2048, bias=False, device="cuda")
    norm = nn.LayerNorm(2048, device="cuda")
    source = torch.randn(4096, 2048, device="cuda", requires_grad=True)
    labels = torch.randint(2048, (4096,), device="cuda")
    step("start")
    ops: dict[str, Callable[[Tensor], Tensor]] = {
        "gelu": F.gelu,
        "linear": layer,
        "layer_norm": norm,
        "softmax": lambda x: x.softmax(-1),
        "softmax, linear": lambda x: layer(x.softmax(-1)),
        "cross_entropy": lambda x: F.cross_entropy(x, labels),
    }
    for name, op in ops.items():
        graph = op(source.clone()).mean()
        step(f"{name}: f32")
        del graph
        with torch.autocast("cuda", torch.bfloat16):
            graph = op(source.bfloat16()).mean()
        step(f"{name}: autocast")
        del graph


def reused() -> None:
    layer = nn.Linear(2048, 2048, bias=False, device="cuda")
    x = torch.randn(256, 2048, device="cuda").bfloat16().requires_grad_()
    step("layer and input")

    def three_calls(label: str, cache_enabled: bool = True) -> None:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=cache_enabled):
            _output = layer(layer(layer(x)))
        step(label)

    three_calls("cached")
    three_calls("not cached", cache_enabled=False)
    layer.requires_grad_(False)
    three_calls("frozen")
    # ANCHOR: frozen
    layer.requires_grad_(False).to(torch.bfloat16)
    # ANCHOR_END: frozen
    step("weight converted")
    three_calls("frozen, in bf16")


def shared_input() -> None:
    layers = [nn.Linear(1024, 64, bias=False, device="cuda") for _ in range(3)]
    x = torch.randn(4096, 1024, device="cuda")
    step("layers and input")
    with torch.autocast("cuda", torch.bfloat16):
        outputs = [layer(x) for layer in layers]
    step("each layer casts")
    del outputs
    # ANCHOR: cast_once
    with torch.autocast("cuda", torch.bfloat16):
        cast = x.to(torch.get_autocast_dtype("cuda"))
        _outputs = [layer(cast) for layer in layers]
    # ANCHOR_END: cast_once
    step("cast once")


def deep_model() -> nn.Sequential:
    pairs = [(nn.Linear(1024, 1024, bias=False, device="cuda"), nn.GELU()) for _ in range(8)]
    return nn.Sequential(*(nn.Sequential(*pair) for pair in pairs))


def checkpointed() -> None:
    model = deep_model()
    step("model")
    for name, cache_enabled in (("cached", True), ("not cached", False)):
        x = torch.randn(256, 1024, device="cuda")
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=cache_enabled):
            for block in model:
                x = checkpoint(block, x, use_reentrant=False)
            step(f"{name}: forward")
        x.mean().backward()
        del x
        model.zero_grad()
        step(f"{name}: backward")


def recipe(name: str, dtype: torch.dtype, mixed: bool) -> None:
    model = deep_model().to(dtype)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def forward(batch: int) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            output: Tensor = model(torch.randn(batch, 1024, device="cuda").to(dtype))
            return output.mean()

    forward(128).backward()
    optimizer.step()
    step(f"{name}: training state")
    for batch in (4096, 128):
        loss = forward(batch)
        step(f"{name}: batch of {batch}")
        del loss


def recipes() -> None:
    recipe("f32", torch.float32, mixed=False)
    recipe("mixed", torch.float32, mixed=True)
    recipe("bf16", torch.bfloat16, mixed=False)


def scaled() -> None:
    model = deep_model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, foreach=False)
    x, target = torch.randn(256, 1024, device="cuda"), torch.randn(256, 1024, device="cuda")
    step("model and batch")
    for name, dtype in (("bf16", torch.bfloat16), ("f16", torch.float16)):
        with torch.autocast("cuda", dtype):
            loss = F.mse_loss(model(x), target)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        del loss
        step(f"a step in {name}")

    # ANCHOR: scaler
    scaler = torch.amp.GradScaler()  # one for the whole run
    with torch.autocast("cuda", torch.float16):
        loss = F.mse_loss(model(x), target)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
    # ANCHOR_END: scaler
    del loss
    step("a step in f16, scaled")


def print_errors() -> None:
    """The messages that the chapter quotes."""
    layer = nn.Linear(8, 8, device="cuda", dtype=torch.float16)
    x = torch.randn(8, 8, device="cuda", dtype=torch.float16)

    def save_an_inference_tensor() -> None:
        with torch.inference_mode():
            features = layer(x)
        layer(features)

    def unscale_f16_gradients() -> None:
        scaler = torch.amp.GradScaler()
        scaler.scale(layer(x).mean()).backward()
        scaler.step(torch.optim.SGD(layer.parameters()))

    for mistake in (save_an_inference_tensor, unscale_f16_gradients, lambda: layer(x.float())):
        try:
            mistake()
        except (RuntimeError, ValueError) as error:
            print(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    of_the_cache = (broken, futile, fixed, uncached, stale)
    for program in (*of_the_cache, saves, reused, shared_input, checkpointed, recipes, scaled):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        program()
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    print()
    print_errors()
