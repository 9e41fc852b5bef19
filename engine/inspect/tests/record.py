"""Records snapshots of `programs.py` and `pools.py`, and what PyTorch reserves for each under other
settings. It also records `loops.py`, in a folder for each verdict on growth.

tests/parity/oracle/run engine/inspect/tests/record.py FOLDER [RANDOM_PROGRAMS]
"""

import gzip
import json
import os
import pickle
import subprocess
import sys
from functools import partial
from multiprocessing import get_context
from pathlib import Path

EXPANDABLE, SPLIT = "expandable_segments:True", "max_split_size_mb:32"
SETTINGS = ["", EXPANDABLE, SPLIT, "max_split_size_mb:128"]
NAMES = [
    "leak",
    "steady",
    "full",
    "cut_off",
    "no_stacks",
    "no_history",
    "fragmented",
    "streams",
    "one_deep_pass",
    "late",
    "late_oom",
    "ties",
]
POOLS = [
    "graph",
    "graph_oom",
    "graph_deleted",
    "graphs_outlive_empty_cache",
    "graph_released_when_full",
    "capture_cannot_release",
    "mempool",
    "mempool_deleted",
]
VERDICTS = ["too_short", "steady", "growing"]
# Every program's snapshot is kept under the default settings, and these besides.
ALSO_KEPT = {"cut_off": [EXPANDABLE], "fragmented": [EXPANDABLE], "shuffled": [EXPANDABLE, SPLIT]}
# The tests change these, and combine them.
ALSO_AS_JSON = [
    *POOLS,
    "steady",
    "full",
    "cut_off",
    "ties",
    "streams",
    "shuffled-0",
    "shuffled-0.max",
]


def without_folders(value):
    """Takes this machine's folders out of a snapshot, and keeps its shared objects shared."""
    if isinstance(value, dict) and "filename" in value:
        _, packages, inside = value["filename"].rpartition("site-packages/")
        value["filename"] = sys.intern(packages + inside if packages else Path(inside).name)
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            without_folders(item)
    return value


def write_gzip(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0))


def write_json(path, snapshot):
    if path.name in ALSO_AS_JSON:
        write_gzip(path.parent / f"{path.name}.json.gz", json.dumps(snapshot).encode())


def run_program(folder, name):
    import pools
    import programs
    import torch

    settings = os.environ["PYTORCH_CUDA_ALLOC_CONF"]
    kind, _, seed = name.partition("-")
    try:
        _alive = getattr(pools if kind in POOLS else programs, kind)(*([int(seed)] if seed else []))
        fits, snapshot = True, torch.cuda.memory._snapshot()
    except torch.OutOfMemoryError:
        fits, snapshot = False, torch.cuda.memory._snapshot()
    file = None
    if settings in ["", *ALSO_KEPT.get(kind, [])]:
        file = ".".join(filter(None, [name, settings.split("_")[0], "pickle"]))
        (folder / file).write_bytes(pickle.dumps(without_folders(snapshot)))
        write_json(folder / file.removesuffix(".pickle"), snapshot)
    if (name, settings) == ("fragmented", ""):
        page = torch.cuda._memory_viz.trace_plot(snapshot)
        write_gzip(folder / "fragmented.html.gz", page.encode())
    requests = sum(e["action"] in ("alloc", "oom") for e in snapshot["device_traces"][0])
    return {
        "program": name,
        "allocator": settings,
        "file": file,
        "fits": fits,
        "requests": requests,
        "peak": torch.cuda.max_memory_allocated(),
        "peak_reserved": torch.cuda.max_memory_reserved(),
    }


def run_loop(folder, program):
    import torch

    _alive = program()
    snapshot = without_folders(torch.cuda.memory._snapshot())
    write_gzip(folder / f"{program.__name__}.pickle.gz", pickle.dumps(snapshot))
    write_json(folder / program.__name__, snapshot)


def main():
    folder, count = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 2
    if "PYTORCH_CUDA_ALLOC_CONF" in os.environ:
        import loops
        import torch._dynamo  # noqa: F401 (optimizers import it, and it is slow)

        # Each program gets a process, and so an allocator, of its own.
        with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            names = NAMES + POOLS + [f"shuffled-{seed}" for seed in range(count)]
            print(json.dumps(pool.map(partial(run_program, folder), names, chunksize=1)))
            for verdict in [] if os.environ["PYTORCH_CUDA_ALLOC_CONF"] else VERDICTS:
                run = partial(run_loop, folder / verdict)
                pool.map(run, getattr(loops, verdict.upper()), chunksize=1)
        return
    runs = []
    for settings in SETTINGS:
        card = {"ORACLE_CAPACITY_MIB": "512", "ORACLE_DEVICES": "2"}
        env = os.environ | card | {"PYTORCH_CUDA_ALLOC_CONF": settings}
        runs += json.loads(subprocess.check_output([sys.executable, *sys.argv], env=env))
    (folder / "runs.json").write_text("[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n")


if __name__ == "__main__":
    main()
