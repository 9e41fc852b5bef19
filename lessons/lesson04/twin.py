"""Lesson 04 in PyTorch: an LSTM's state carries the graph from batch to batch.

Run it as it is on any CUDA machine with torch. The recordings were made on a mock GPU, where every
loss reads as 0.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

State = tuple[Tensor, Tensor]
BATCH = (4, 1024, 64)
SYMBOLS, SEQUENCES, HIDDEN, DELAY, STEPS, QUARTERS = 4, 32, 32, 4, 2560, 4


def step(label: str) -> None:
    cuda = torch.cuda
    figures = cuda.memory_allocated(), cuda.max_memory_allocated(), cuda.memory_reserved()
    print(f"{label:<24} |", *(f"{count / 2**20:<16}" for count in figures))
    cuda.reset_peak_memory_stats()


def limit_card(mib: int) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (mib + 0.5) * 2**20 / total))


class Lstm(nn.Module):
    """Written out, because the fused kernels of nn.LSTMCell and nn.LSTM save other tensors."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.ih = nn.Linear(inputs, 4 * hidden, bias=False)
        self.hh = nn.Linear(hidden, 4 * hidden, bias=False)

    def zero_state(self, batch: int) -> State:
        shape = (batch, self.hh.in_features)
        return self.hh.weight.new_zeros(shape), self.hh.weight.new_zeros(shape)

    # ANCHOR: cell
    def cell(self, x: Tensor, h: Tensor, c: Tensor) -> State:
        i, f, g, o = (self.ih(x) + self.hh(h)).chunk(4, 1)
        next_c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * next_c.tanh(), next_c
        # ANCHOR_END: cell

    def forward(self, xs: Tensor, state: State) -> tuple[Tensor, State]:
        outputs = []
        for x in xs:
            state = self.cell(x, *state)
            outputs.append(state[0])
        return torch.stack(outputs), state


def setup() -> Lstm:
    limit_card(64)
    lstm = Lstm(64, 64).cuda()
    step("model")
    return lstm


def read_batch(lstm: Lstm, state: State) -> tuple[Tensor, State]:
    outputs, state = lstm(torch.randn(BATCH, device="cuda"), state)
    return outputs.mean(), state


def broken() -> None:
    lstm = setup()
    h, c = lstm.zero_state(1024)
    for batch in range(1, 4):
        loss, (h, c) = read_batch(lstm, (h.detach(), c.detach()))
        loss.backward()
        step(f"train {batch}")
        del loss
    for batch in range(1, 11):
        h, c = read_batch(lstm, (h, c))[1]
        step(f"validate {batch}")


def only_h() -> None:
    lstm = setup()
    h, c = lstm.zero_state(1024)
    for batch in range(1, 4):
        h = h.detach()
        h, c = read_batch(lstm, (h, c))[1]
        step(f"validate {batch}")


def retained() -> None:
    lstm = setup()
    h, c = lstm.zero_state(1024)
    for batch in range(1, 4):
        loss, (h, c) = read_batch(lstm, (h, c))
        loss.backward(retain_graph=True)
        step(f"train {batch}")
        del loss


def fixed() -> None:
    lstm = setup()
    h, c = lstm.zero_state(1024)
    # ANCHOR: fixed
    for batch in range(1, 5):
        h, c = read_batch(lstm, (h, c))[1]
        h, c = h.detach(), c.detach()
        step(f"validate {batch}")
    # ANCHOR_END: fixed


def learn_to_echo(window: int, device: str) -> list[float]:
    torch.manual_seed(0)
    embedding, lstm, head = nn.Embedding(SYMBOLS, 8), Lstm(8, HIDDEN), nn.Linear(HIDDEN, SYMBOLS)
    model = nn.ModuleList([embedding, lstm, head]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 0.02, foreach=False)
    text = torch.randint(SYMBOLS, (DELAY + STEPS, SEQUENCES))
    losses = [0.0] * QUARTERS

    def piece(start: int) -> Tensor:
        return text[start : start + window].to(device)

    # ANCHOR: truncated
    state = lstm.zero_state(SEQUENCES)
    for start in range(0, STEPS, window):
        outputs, state = lstm(embedding(piece(start + DELAY)), state)
        state = state[0].detach(), state[1].detach()
        loss = functional.cross_entropy(head(outputs.flatten(0, 1)), piece(start).flatten())
        del outputs
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses[start * QUARTERS // STEPS] += loss.item()
        del loss
    # ANCHOR_END: truncated
    return [round(total / (STEPS // QUARTERS // window), 1) for total in losses]


def windows() -> None:
    limit_card(2048)
    for window in (2, 16, 32):
        losses = learn_to_echo(window, "cuda")
        step(f"window {window}")
        print(f"loss in each quarter of the run: {losses}")


if __name__ == "__main__":
    for program in (broken, only_h, retained, fixed, windows):
        print(f"\n== {program.__name__}: allocated, peak and reserved MiB")
        try:
            program()
        except torch.OutOfMemoryError:
            print("out of memory")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
