"""Lesson 09 in PyTorch: the memory that training leaves behind.

Run it as it is on any CUDA machine with torch and torchvision. The first four programs need two
GPUs of 6 GiB, and are skipped without a second one. If a program that should fit runs out of memory
on your GPU, raise SMALL_CARD or LARGE_CARD.
"""

import gc
import io
from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

SMALL_CARD = 32
LARGE_CARD = 64


def step(label: str, gpu: int = 0) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(gpu), cuda.max_memory_allocated(gpu), cuda.memory_reserved(gpu)
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats(gpu)


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


# ANCHOR: account
def account(model: nn.Module, optimizer: Optimizer, gpu: int) -> None:
    """Splits what the driver sees on one GPU into its parts, in MiB."""

    def size(tensors: Iterable[object]) -> int:
        here = [t for t in tensors if isinstance(t, Tensor) and t.get_device() == gpu]
        storages = [t.untyped_storage() for t in here]
        return sum({s.data_ptr(): s.nbytes() for s in storages}.values())  # shared ones count once

    parts = {
        "weights": size([*model.parameters(), *model.buffers()]),
        "gradients": size(p.grad for p in model.parameters()),
        "optimizer": size(t for state in optimizer.state.values() for t in state.values()),
    }
    allocated, reserved = torch.cuda.memory_allocated(gpu), torch.cuda.memory_reserved(gpu)
    free, total = torch.cuda.mem_get_info(gpu)
    parts["other"] = allocated - sum(parts.values())
    parts["cache"] = reserved - allocated
    parts["outside"] = total - free - reserved
    print(f"cuda:{gpu}", ", ".join(f"{name} {n / 2**20:.0f}" for name, n in parts.items()))
    # ANCHOR_END: account


def new_batch() -> tuple[Tensor, Tensor]:
    images = torch.randn(8, 3, 512, 512, device="cuda")
    return images, torch.randint(12, (8, 512, 512), device="cuda")


def segmenter() -> tuple[nn.Module, Optimizer]:
    limit_card(11 * 1024)
    network = torchvision.models.segmentation.fcn_resnet50(weights_backbone=None, num_classes=12)
    model = nn.DataParallel(network.cuda(), device_ids=[0, 1])
    return model, Adam(model.parameters(), 5e-4, foreach=False)


def puzzle(gpu: int) -> None:
    model, optimizer = segmenter()
    step("before training", gpu)

    images, labels = new_batch()
    scores = model(images)["out"]
    step("after forward", gpu)
    loss = F.cross_entropy(scores, labels)
    loss.backward()
    step("backward", gpu)
    optimizer.step()
    step("step", gpu)
    del images, labels, scores, loss
    torch.cuda.empty_cache()
    step("after training", gpu)

    model.eval()
    images, labels = new_batch()
    scores = model(images)["out"]
    del images
    validation_loss = F.cross_entropy(scores, labels)
    del labels, scores
    torch.cuda.empty_cache()
    step("after validation", gpu)
    account(model, optimizer, gpu)
    del validation_loss
    torch.cuda.empty_cache()
    step("drop the loss", gpu)


# ANCHOR: tidy
def train_step(model: nn.Module, optimizer: Optimizer, images: Tensor, labels: Tensor) -> None:
    F.cross_entropy(model(images)["out"], labels).backward()
    optimizer.step()
    optimizer.zero_grad(set_to_none=True)


@torch.no_grad()
def validate(model: nn.Module, images: Tensor, labels: Tensor) -> float:
    model.eval()
    loss = F.cross_entropy(model(images)["out"], labels)
    model.train()
    return loss.item()


def move_state(optimizer: Optimizer, device: str) -> None:
    for state in optimizer.state.values():
        for name, value in state.items():
            if isinstance(value, Tensor) and name != "step":  # step counts stay where they are
                state[name] = value.to(device)
    # ANCHOR_END: tidy


def tidy(gpu: int) -> None:
    model, optimizer = segmenter()
    step("before training", gpu)
    # ANCHOR: tidy-use
    train_step(model, optimizer, *new_batch())
    torch.cuda.empty_cache()
    step("after training", gpu)

    validate(model, *new_batch())
    torch.cuda.empty_cache()
    step("after validation", gpu)

    move_state(optimizer, "cpu")
    torch.cuda.empty_cache()
    step("state on the host", gpu)
    move_state(optimizer, "cuda")
    step("state back", gpu)
    # ANCHOR_END: tidy-use


def small_model() -> tuple[nn.Module, Optimizer]:
    layers = [nn.Sequential(nn.Linear(256, 256, bias=False), nn.Tanh()) for _ in range(16)]
    model = nn.Sequential(*layers).cuda()
    return model, Adam(model.parameters(), 1e-3, foreach=False)


def batch_loss(model: nn.Module) -> Tensor:
    output: Tensor = model(torch.randn(1024, 256, device="cuda"))
    return output.mean()


def broken() -> None:
    limit_card(SMALL_CARD)
    model, optimizer = small_model()
    step("model")
    for number in range(1, 4):
        loss = batch_loss(model)
        step(f"forward {number}")
        optimizer.zero_grad()
        loss.backward()
        step(f"backward {number}")
        optimizer.step()
        step(f"step {number}")
        del loss


def clearing() -> None:
    limit_card(LARGE_CARD)
    model, optimizer = small_model()
    batch_loss(model).backward()
    optimizer.step()
    step("first step")

    optimizer.zero_grad(set_to_none=False)
    batch_loss(model).backward()
    optimizer.step()
    step("filled with zeros")

    loss = batch_loss(model)
    optimizer.zero_grad()
    loss.backward()
    del loss
    optimizer.step()
    step("before backward")

    optimizer.zero_grad()
    batch_loss(model).backward()
    optimizer.step()
    step("before forward")

    optimizer.zero_grad()  # as the step before would have done
    batch_loss(model).backward()
    optimizer.step()
    optimizer.zero_grad()
    step("after the step")


def fixed() -> None:
    limit_card(SMALL_CARD)
    model, optimizer = small_model()
    step("model")
    for number in range(1, 4):
        batch_loss(model).backward()
        optimizer.step()
        optimizer.zero_grad()
        step(f"step {number}")


def saved_run() -> bytes:
    model, optimizer = small_model()
    batch_loss(model).backward()
    optimizer.step()
    file = io.BytesIO()
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, file)
    return file.getvalue()


# ANCHOR: resume
def resume(model: nn.Module, optimizer: Optimizer, file: str | io.BytesIO) -> None:
    checkpoint = torch.load(file, map_location="cpu")
    model.load_state_dict(checkpoint["model"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    # ANCHOR_END: resume


def resuming() -> None:
    limit_card(LARGE_CARD)
    contents = saved_run()
    model, optimizer = small_model()
    step("new model")
    checkpoint = torch.load(io.BytesIO(contents))
    step("load onto the GPU")
    model.load_state_dict(checkpoint["model"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    step("load_state_dict")
    del checkpoint
    step("drop the checkpoint")
    del model, optimizer

    model, optimizer = small_model()
    step("another new model")
    resume(model, optimizer, io.BytesIO(contents))
    step("load from the host")


def run(name: str, program: Callable[..., None], *arguments: int) -> None:
    print(f"\n== {name}: allocated, peak and reserved MiB")
    try:
        program(*arguments)
    except torch.OutOfMemoryError:
        print("out of memory")
    gc.collect()  # so that nothing of one program shows in the next
    torch.cuda.empty_cache()
    for gpu in range(torch.cuda.device_count()):
        torch.cuda.reset_peak_memory_stats(gpu)


if __name__ == "__main__":
    if torch.cuda.device_count() >= 2:
        run("gpu0", puzzle, 0)
        run("gpu1", puzzle, 1)
        run("tidy0", tidy, 0)
        run("tidy1", tidy, 1)
    for program in (broken, clearing, fixed, resuming):
        run(program.__name__, program)
