import torch


def pack(saved: torch.Tensor) -> torch.Tensor:
    return saved.detach()  # was: return saved


weight = torch.randn(1024, 1024, device="cuda", requires_grad=True)
for _ in range(10):
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda packed: packed):
        output = weight.relu()
print(torch.cuda.memory_allocated() // 2**20, "MiB allocated")
