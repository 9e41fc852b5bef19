"""Lesson 06 in PyTorch: a tensor stays on the device because it still has a name.

Run it as it is on any CUDA machine with torch. If a program that should fit runs out of memory on
your GPU, raise SMALL_CARD.
"""

import torch
from torch import nn

ROWS = 1024
WORDS = 4096
LARGE_CARD = 256
SMALL_CARD = 96


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


class Model:
    def __init__(self, card_mib: int) -> None:
        limit_card(card_mib)
        self.body = nn.Linear(64, 1024, bias=False).cuda()
        self.head = nn.Linear(1024, WORDS, bias=False).cuda()
        step("model")

    def optimizer(self) -> torch.optim.SGD:
        return torch.optim.SGD([self.body.weight, self.head.weight], 0.1, foreach=False)

    def hidden(self, rows: int) -> torch.Tensor:
        return self.body(torch.randn(rows, 64, device="cuda")).relu()

    def logits(self) -> torch.Tensor:
        return self.head(self.hidden(ROWS))

    def loss(self, logits: torch.Tensor) -> torch.Tensor:
        labels = torch.randint(WORDS, logits.shape[:1], device="cuda")
        return nn.functional.cross_entropy(logits, labels)


def broken() -> None:
    model = Model(LARGE_CARD)
    optimizer = model.optimizer()
    for index in (1, 2):
        logits = model.logits()
        step(f"forward {index}")
        model.loss(logits).backward()
        optimizer.step()
        optimizer.zero_grad()
        step(f"backward {index}")
    step("after the loop")


def shadowed() -> None:
    """Python cannot shadow, so Rust's two variables called `logits` need two names here."""
    model = Model(LARGE_CARD)
    with torch.no_grad():
        first = model.logits()
        step("first logits")
        print(list(first.shape))
        logits = model.logits()
        step("second logits")
    logits = logits.exp()
    step("exp")
    del logits
    step("drop")


def not_dropped() -> None:
    model = Model(LARGE_CARD)
    logits = model.logits()
    _loss = model.loss(logits)
    step("logits and loss")
    logits = logits.detach()
    step("detach")
    torch.cuda.empty_cache()
    step("empty_cache")
    step("let _")  # Rust's `let _ = logits` does nothing.
    del logits
    step("drop")


def fixed() -> None:
    model = Model(LARGE_CARD)
    optimizer = model.optimizer()
    # ANCHOR: fixed
    for index in (1, 2):
        logits = model.logits()
        step(f"forward {index}")
        loss = model.loss(logits)
        del logits
        loss.backward()
        del loss
        optimizer.step()
        optimizer.zero_grad()
        step(f"backward {index}")
    step("after the loop")
    # ANCHOR_END: fixed


def train_step(model: Model, rows: int) -> None:
    hidden = model.hidden(rows)
    model.loss(model.head(hidden)).backward()


# ANCHOR: fits
def fits(model: Model, rows: int) -> bool:
    try:
        train_step(model, rows)
    except torch.OutOfMemoryError:
        return False
    return True
    # ANCHOR_END: fits


def retry_inside() -> None:
    model = Model(SMALL_CARD)
    # ANCHOR: retry_inside
    try:
        train_step(model, 4096)
    except torch.OutOfMemoryError:
        step("4096 rows do not fit")
        step("1024 rows fit" if fits(model, 1024) else "1024 rows do not fit")
    # ANCHOR_END: retry_inside


def retry_after() -> None:
    model = Model(SMALL_CARD)
    if not fits(model, 4096):
        step("4096 rows do not fit")
        step("1024 rows fit" if fits(model, 1024) else "1024 rows do not fit")


if __name__ == "__main__":
    for program in (broken, shadowed, not_dropped, fixed, retry_inside, retry_after):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
