"""Programs of many shapes, with and without a leak. `record.py` records each of `STEADY`,
`TOO_SHORT` and `GROWING`. A line that grows is marked with its program's name.
"""

from collections import deque

import torch
from programs import record_history
from torch import nn

WIDTH = 64


def record(**options):
    record_history(stacks="python", **options)


def batch(rows=256):
    return torch.randn(rows, WIDTH, device="cuda")


def mlp(layers=2):
    modules = [module for _ in range(layers) for module in (nn.Linear(WIDTH, WIDTH), nn.ReLU())]
    return nn.Sequential(*modules).cuda()


class Deep(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(layers))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
            x = x.tanh()
        return x


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        state = torch.zeros_like(x)
        for _ in range(12):
            state = self.cell(x + state).tanh()
        return state


class Cached(nn.Linear):
    def forward(self, x, cache):
        key = super().forward(x)
        return key if cache is None else torch.cat([cache, key])  # kv_cache


class Momentum(torch.optim.Optimizer):
    """As people write one: the state is made anew in every step."""

    def step(self):
        for weight in self.param_groups[0]["params"]:
            state = self.state[weight]
            state["momentum"] = 0.9 * state.get("momentum", 0) + weight.grad
            weight.data -= state["momentum"]


def train(model, optimizer, rows):
    for count in rows:
        x = batch(count)
        y = model(x)
        y.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return model, optimizer


def trained(rows, **options):
    model = mlp()
    return train(model, torch.optim.Adam(model.parameters(), **options), rows)


def one_step():
    record()
    model = Deep(6).cuda()
    return train(model, torch.optim.Adam(model.parameters(), foreach=False), [256])


def two_steps():
    record()
    model = Deep(6).cuda()
    return train(model, Momentum(model.parameters(), {}), [256] * 2)


def one_late_step():
    model = Deep(6).cuda()
    optimizer = Momentum(model.parameters(), {})
    train(model, optimizer, [256])
    record()
    return train(model, optimizer, [256])


def one_step_by_hand():
    record()
    weights = [batch(WIDTH).requires_grad_() for _ in range(8)]
    x = batch()
    for weight in weights:
        x = (x @ weight).relu()
    x.sum().backward()
    return weights, [weight.grad * 0.1 for weight in weights]


def one_step_with_hooks():
    record()
    model, kept = mlp(6), []
    for weight in model.parameters():
        weight.register_hook(lambda gradient: kept.append(gradient.clone()))
    model(batch()).sum().backward()
    return model, kept


def one_checkpointed_step():
    record()
    model = mlp(6)
    y = torch.utils.checkpoint.checkpoint_sequential(model, 6, batch(), use_reentrant=False)
    y.sum().backward()
    return model


def one_forward():
    record()
    model = Deep(12).cuda()
    return model, model(batch())


def one_sequential_forward():
    model, x = mlp(12), batch()
    record()
    return model, model(x)


def one_recurrent_forward():
    record()
    model = Recurrent().cuda()
    return model, model(batch())


def layers_called_one_by_one():
    record()
    model, x = Deep(12).cuda(), batch()
    for layer in model.layers:
        x = layer(x).relu()
    return model, x


def only_a_model():
    record()
    with torch.device("cuda"):
        return Deep(12), mlp(6)


def single_tensor_adam():
    record()
    return trained([256] * 6, foreach=False)


def own_optimizer():
    model = mlp()
    optimizer = Momentum(model.parameters(), {})
    train(model, optimizer, [256])
    record()
    return train(model, optimizer, [256] * 6)


def longer_and_longer_batches():
    record()
    return trained([100, 200, 300, 400, 500, 600])


def accumulation():
    record()
    model = mlp()
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(18):
        model(batch()).mean().backward()
        if step % 3 == 2:
            optimizer.step()
            optimizer.zero_grad()
    return model, optimizer


@torch.no_grad()
def inference():
    model, x = Deep(3).cuda(), batch()
    record()
    for _ in range(6):
        model(x)
    return model


def a_full_queue():
    model, recent = mlp(), deque((batch() for _ in range(10)), maxlen=10)
    record()
    for _ in range(6):
        y = model(batch())
        y.mean().backward()
        recent.append(y.detach())
    return model, recent


def cleared_in_each_epoch():
    record()
    model = mlp()
    for _ in range(2):
        outputs = []
        for _ in range(3):
            y = model(batch())
            y.mean().backward()
            outputs.append(y.detach())
    return model, outputs


def without_an_optimizer():
    record()
    model, kept = mlp(), []
    for _ in range(6):
        loss = model(batch()).mean()  # without_an_optimizer
        loss.backward()
        kept.append(loss.detach())
    return model, kept


def every_fifth_step():
    record()
    model, kept = mlp(1), []
    for step in range(20):
        y = model(batch())
        y.mean().backward()
        if step % 5 == 0:
            kept.append(y.detach().clone())  # every_fifth_step
    return model, kept


def evaluation_after_training():
    record()
    (model, optimizer), kept = trained([256] * 8), []
    with torch.no_grad():
        for _ in range(6):
            y = model(batch())
            kept.append(y.softmax(1))  # evaluation_after_training
    return model, optimizer, kept


def nothing_but_calls():
    model, x = mlp(), batch()
    record()
    return model, [model(x) for _ in range(6)]  # nothing_but_calls


def a_longer_and_longer_tensor():
    record()
    model, seen = mlp(), batch(1)
    for rows in [300, 100, 400, 200, 600, 500]:
        y = model(batch(rows))
        y.mean().backward()
        seen = torch.cat([seen, y.detach()])  # a_longer_and_longer_tensor
    return model, seen


@torch.no_grad()
def kv_cache():
    record()
    model, cache = Cached(WIDTH, WIDTH).cuda(), None
    for _ in range(6):
        cache = model(batch(8), cache)
    return model, cache


def beside_a_full_queue():
    model, recent, kept = mlp(), deque((batch() for _ in range(10)), maxlen=10), []
    record()
    for _ in range(6):
        y = model(batch())
        y.mean().backward()
        recent.append(y.detach())
        kept.append(y.detach().sum())  # beside_a_full_queue
    return model, recent, kept


def plain_tensors():
    record()
    return [batch() for _ in range(3)], [
        (torch.ones(999, device="cuda") + 1) * 2  # plain_tensors
        for _ in range(6)
    ]


def in_backward():
    record()
    model, kept = mlp(), []
    for _ in range(6):
        model(batch()).mean().backward()
        kept.append(model[0].weight.grad)
        model.zero_grad()
    return model, kept


def the_last_two_outputs():
    record()
    model, recent = mlp(), deque(maxlen=2)
    for _ in range(4):
        y = model(batch())
        y.mean().backward()
        recent.append(y.detach().clone())
    return model, recent


def one_forward_by_hand():
    weights, x = [batch(WIDTH).requires_grad_() for _ in range(8)], batch()
    record()
    for weight in weights:
        x = (x @ weight).relu()
    return weights, x


TOO_SHORT = [
    one_step,
    two_steps,
    one_late_step,
    one_step_by_hand,
    one_step_with_hooks,
    one_checkpointed_step,
    one_forward,
    one_sequential_forward,
    one_recurrent_forward,
    layers_called_one_by_one,
    only_a_model,
]
STEADY = [
    single_tensor_adam,
    own_optimizer,
    longer_and_longer_batches,
    accumulation,
    inference,
    a_full_queue,
    cleared_in_each_epoch,
    the_last_two_outputs,
]
GROWING = [
    without_an_optimizer,
    every_fifth_step,
    evaluation_after_training,
    nothing_but_calls,
    a_longer_and_longer_tensor,
    kv_cache,
    beside_a_full_queue,
    plain_tensors,
    in_backward,
    one_forward_by_hand,
]
