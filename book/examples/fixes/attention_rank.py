import torch
from torch.nn.functional import scaled_dot_product_attention

q, k, v = torch.randn(3, 8192, 64, dtype=torch.bfloat16, device="cuda")
q, k, v = q[None, None], k[None, None], v[None, None]  # added
output = scaled_dot_product_attention(q, k, v)
print(torch.cuda.max_memory_allocated() // 2**20, "MiB at the peak")
