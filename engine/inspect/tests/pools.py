"""Programs with private pools. `record.py` runs them on a 512 MiB card."""

import torch
from programs import block, record_history


def captured(*sizes):
    """A CUDA graph with temporaries of these sizes, and its result."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        temporaries = [block(mib) for mib in sizes]
        result = block(4)
        del temporaries
    return graph, result


def graph():
    record_history(stacks="python")
    weights, (graph, result) = block(100), captured(100, 100)
    for _ in range(5):
        graph.replay()
        block(50)
    torch.cuda.empty_cache()
    return weights, graph, result, block(120)


def graph_oom():
    record_history(stacks="python")
    return block(100), captured(150, 150), block(150)


def graph_deleted():
    record_history(stacks="python")
    weights = block(100)
    for _ in range(3):
        captured(150)
        torch.cuda.empty_cache()
    return weights, block(120)


def graphs_outlive_empty_cache():
    record_history(stacks="python")
    graphs = [captured(60), captured(50), captured(40)]
    torch.cuda.empty_cache()
    block(100)
    del graphs
    torch.cuda.empty_cache()
    return block(120)


def graph_released_when_full():
    record_history(stacks="python")
    captured(300)
    return block(310)


def capture_cannot_release():
    record_history(stacks="python")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        block(200)
        block(400)


def mempool():
    record_history(stacks="python")
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        block(150)
    return pool, block(120)


def mempool_deleted():
    record_history(stacks="python")
    block(100)
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        block(150)
    del pool
    return block(200)
