"""Writes a snapshot of about EVENTS events, for timing `vramlings inspect`.

tests/parity/oracle/run engine/inspect/tests/long_history.py EVENTS FILE
"""

import sys

import torch

events, file = int(sys.argv[1]), sys.argv[2]
torch.cuda.memory._record_memory_history()
model = torch.nn.Sequential(*[torch.nn.Linear(64, 64) for _ in range(20)]).cuda()
optimizer, losses = torch.optim.Adam(model.parameters()), []
# A request makes three events: `alloc`, `free_requested` and `free_completed`.
while 3 * torch.cuda.memory_stats()["allocation.all.allocated"] < events:
    loss = model(torch.randn(8192, 64, device="cuda")).sum()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.detach())
torch.cuda.memory._dump_snapshot(file)
