"""Records what PyTorch 2.8 does differently: it keeps its cuBLAS workspaces, and takes the lowest
address among equal free blocks.

ORACLE_TORCH=2.8.0 tests/parity/oracle/run engine/inspect/tests/older.py FOLDER
"""

import sys
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import loops
from programs import ties
from record import run_loop

if __name__ == "__main__":
    programs = [
        ties,
        loops.a_full_queue,
        loops.longer_and_longer_batches,
        loops.without_an_optimizer,
    ]
    with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        pool.map(partial(run_loop, Path(sys.argv[1]) / "older"), programs, chunksize=1)
