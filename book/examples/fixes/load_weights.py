import io

import torch
from torch import nn

model = nn.Linear(4096, 4096).cuda()
file = io.BytesIO()
torch.save(model.state_dict(), file)
file.seek(0)
state = torch.load(file, map_location="cpu")  # was: state = torch.load(file)
model.load_state_dict(state)
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
