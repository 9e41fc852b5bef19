import gc

import torch
import torch._inductor.config
from torch import nn

torch._inductor.config.freezing = True
model = torch.compile(nn.Linear(4096, 4096).cuda().eval(), backend="aot_eager")
with torch.no_grad():
    model(torch.randn(8, 4096, device="cuda"))
del model
torch.compiler.reset()  # added
gc.collect()
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
