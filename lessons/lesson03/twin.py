"""Lesson 03 in PyTorch: a model trains on a card, and then does not fit on it for validation.

Run it as it is on any CUDA machine with torch. If a program that should fit runs out of memory on
your GPU, raise CARD_MIB. The last lines show where `no_grad` has no effect.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

CARD_MIB = 56
ROWS = 2048


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


def new_model() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs in (128, 512, 512, 512, 512, 512):
        layers += [nn.Linear(inputs, 512, bias=False), nn.ReLU()]
    return nn.Sequential(*layers, nn.Dropout(0.1), nn.Linear(512, 64, bias=False)).cuda()


def setup() -> nn.Module:
    limit_card(CARD_MIB)
    model = new_model()
    step("model")
    return model


def new_batch() -> torch.Tensor:
    return torch.randn(ROWS, 128, device="cuda")


def loss_of(prediction: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(prediction, torch.randint(64, (ROWS,), device="cuda"))


def next_loss(model: nn.Module) -> torch.Tensor:
    return loss_of(model(new_batch()))


def train(model: nn.Module) -> None:
    optimizer = torch.optim.SGD(model.parameters(), 0.1, foreach=False)
    for index in range(1, 3):
        optimizer.zero_grad()
        next_loss(model).backward()
        optimizer.step()
        step(f"training {index}")


def broken() -> None:
    model = setup()
    train(model)
    model.eval()
    for batch in range(1, 4):
        loss = next_loss(model)
        step(f"validation {batch}")
        print(f"loss {loss.item():.1f}")
    model.train()


def held() -> None:
    model = setup()
    model.eval()
    x = new_batch()
    prediction = model(x)
    loss = loss_of(prediction)
    step("forward")
    del x
    step("drop x")
    del prediction
    step("drop prediction")
    del loss
    step("drop loss")


def switches() -> None:
    model = setup()
    x = new_batch()
    for label, is_training, with_graph in (
        ("neither", True, True),
        ("eval", False, True),
        ("no_grad", True, False),
        ("both", False, False),
    ):
        model.train(is_training)
        with torch.set_grad_enabled(with_graph):
            prediction = model(x)
        step(label)
        del prediction
        step("drop prediction")


def with_backward() -> None:
    model = setup()
    model.eval()
    for batch in range(1, 4):
        loss = next_loss(model)
        loss.backward()
        step(f"validation {batch}")


def fixed() -> None:
    model = setup()
    train(model)
    # ANCHOR: fixed
    model.eval()
    with torch.no_grad():
        for batch in range(1, 4):
            loss = next_loss(model)
            step(f"validation {batch}")
            print(f"loss {loss.item():.1f}")
    model.train()
    # ANCHOR_END: fixed


def leftovers() -> None:
    model = setup()
    optimizer = torch.optim.Adam(model.parameters(), 0.001, foreach=False)
    prediction = model(new_batch())
    loss_of(prediction).backward()
    optimizer.step()
    step("the last training step")
    del prediction
    step("drop prediction")
    optimizer.zero_grad()
    step("clear the gradients")
    del optimizer
    step("drop optimizer")


# ANCHOR: threads
def block_around_a_pool(model: nn.Module, batches: list[torch.Tensor]) -> Iterator[torch.Tensor]:
    with torch.no_grad(), ThreadPoolExecutor(1) as pool:
        return pool.map(model, batches)  # wrong: the pool's thread has gradients on


def decorated_function(model: nn.Module, batches: list[torch.Tensor]) -> Iterator[torch.Tensor]:
    @torch.no_grad()
    def predict(x: torch.Tensor) -> torch.Tensor:
        return model(x)

    with ThreadPoolExecutor(1) as pool:
        return pool.map(predict, batches)
    # ANCHOR_END: threads


# ANCHOR: generators
def block_around_a_return(model: nn.Module, batches: list[torch.Tensor]) -> Iterator[torch.Tensor]:
    with torch.no_grad():
        return (model(x) for x in batches)  # wrong: the model runs after the block has ended


@torch.no_grad()
def decorated_generator(model: nn.Module, batches: list[torch.Tensor]) -> Iterator[torch.Tensor]:
    for x in batches:
        yield model(x)
    # ANCHOR_END: generators


def report_held(subject: str, predict: Callable[..., Iterator[torch.Tensor]]) -> None:
    model, batches = new_model().eval(), [new_batch()]
    predictions = list(predict(model, batches))
    before = torch.cuda.memory_allocated()
    del predictions
    held = (before - torch.cuda.memory_allocated()) / 2**20
    print(f"{subject}: {predict.__name__}: a prediction holds {held:g} MiB")


if __name__ == "__main__":
    for program in (broken, held, switches, with_backward, fixed, leftovers):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    print()
    limit_card(2048)
    report_held("threads", block_around_a_pool)
    report_held("threads", decorated_function)
    report_held("generators", block_around_a_return)
    report_held("generators", decorated_generator)
