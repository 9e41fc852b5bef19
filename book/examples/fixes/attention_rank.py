import torch
from torch.nn.functional import scaled_dot_product_attention

shape = (2, 2, 2, 2048, 64)  # the last two are tokens and features
q, k, v = (torch.randn(shape, dtype=torch.bfloat16, device="cuda") for _ in range(3))
q, k, v = (x.reshape(1, -1, *shape[-2:]) for x in (q, k, v))  # added
output = scaled_dot_product_attention(q, k, v).reshape(shape)
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
