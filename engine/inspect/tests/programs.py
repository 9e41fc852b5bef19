"""The PyTorch programs whose snapshots the tests read. `record.py` runs them on a 512 MiB card."""

import random

import torch

MIB = 2**20
record_history = torch.cuda.memory._record_memory_history


def block(mib, device=0):
    return torch.empty(int(mib * MIB), dtype=torch.uint8, device=device)


def train(batches, keeps_outputs):
    model = torch.nn.Sequential(torch.nn.Linear(1024, 2048), torch.nn.ReLU()).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    outputs = []
    for batch in batches:
        x = torch.randn(batch, 1024, device="cuda")
        y = model(x)
        y.sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if keeps_outputs:
            outputs.append(y.detach() * 2)  # grows
    return model, optimizer, outputs


def leak():
    record_history()
    return train([1024] * 5, keeps_outputs=True)


def steady():
    record_history(stacks="python")
    return train([700, 1500, 2900, 3000, 1200, 4100], keeps_outputs=False)


def full():
    record_history(stacks="python")
    return train([6144] * 20, keeps_outputs=True)


def cut_off():
    record_history(stacks="python", max_entries=301)
    return train([1024] * 12, keeps_outputs=True)


def no_stacks():
    record_history(context=None)
    return train([1024] * 3, keeps_outputs=True)


def no_history():
    return train([1024], keeps_outputs=True)


def fragmented():
    record_history(stacks="python")
    block(300)
    small = block(2)
    return small, block(400)


def streams():
    record_history(stacks="python")
    side, kept = torch.cuda.Stream(), [block(3, device=1)]
    for _ in range(4):
        block(40)
        with torch.cuda.stream(side):
            copy = block(24)
        copy.record_stream(torch.cuda.default_stream())
        kept.append(block(5, device=1))
    torch.cuda.empty_cache()
    return kept, block(70)


def one_deep_pass():
    record_history(stacks="python")
    layers = [torch.nn.Linear(512, 512) for _ in range(8)]
    model = torch.nn.Sequential(*layers).cuda()
    model(torch.randn(2048, 512, device="cuda")).sum().backward()
    return model


def shuffled(seed):
    """Requests of all sizes on two streams, which often fill the card."""
    record_history(stacks="python")
    rng, live = random.Random(seed), []
    choices = [torch.cuda.default_stream(), torch.cuda.Stream()]
    for _ in range(120):
        if len(live) > 11 or (live and rng.random() < 0.35):
            live.pop(rng.randrange(len(live)))
        else:
            with torch.cuda.stream(choices[rng.random() < 0.2]):
                live.append(block(rng.choice([1, 12, 40, 110]) * rng.random() + 0.001))
    return live


def late():
    """The history begins with a large cache, and then the requests get larger."""
    weights, warm_up = block(30), [block(12) for _ in range(20)]
    del warm_up
    record_history(stacks="python")
    for mib in [40, 50, 60]:
        block(mib)
    return weights


def late_oom():
    """What splits the large segment is older than the history."""
    block(300)
    small = block(2)
    record_history(stacks="python")
    return small, block(400)


def ties():
    """A request of 12 MiB can go beside the first block, or in a segment of its own."""
    record_history(stacks="python")
    first = block(8)
    both = block(12), block(12)
    del both
    second = block(12)
    del first
    return second, block(20)
