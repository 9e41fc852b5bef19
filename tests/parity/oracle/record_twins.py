"""Runs the lessons' PyTorch twins as they are, and stores what each prints beside it.

tests/parity/oracle/run tests/parity/oracle/record_twins.py [lessonNN ...]

A lesson declares what its twin needs under `[package.metadata.twin]` in its Cargo.toml:

    needs-a-card = true    the scenario names a card, so it is never recorded without one
    needs-values = true    the twin reads values back from the GPU, and fails if they are all 0
"""

import hashlib
import os
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

LESSONS = Path(__file__).resolve().parents[3] / "lessons"

MACHINE = {"ORACLE_DEVICES": "2", "ORACLE_CAPACITY_MIB": "81920"}

# On a card, PyTorch keeps its default settings.
ON_CARDS = {"twin.a100.txt": {"ORACLE_SM": "80"}, "twin.h100.txt": {"ORACLE_SM": "90"}}

# Scratch that depends on the card is off, as it is on a device that has no card.
WITHOUT_A_CARD = {
    "twin.recorded.txt": {
        "ORACLE_REDUCE_SCRATCH": "0",
        "CUBLAS_WORKSPACE_CONFIG": ":0:0",
        "CUBLASLT_WORKSPACE_SIZE": "0",
    }
}

WITH_VALUES = f"""
import runpy, sys, torch
sys.path.append({str(LESSONS.parent / "engine/pytorch/src")!r})
from vramlings.mock import build, values
kept = values.Values(build(), on_invented_read=lambda: None)
runpy.run_path(sys.argv.pop(), run_name="__main__")
"""


def declares(twin: Path, need: str) -> bool:
    manifest = tomllib.loads(twin.with_name("Cargo.toml").read_text(encoding="utf-8-sig"))
    return bool(manifest["package"].get("metadata", {}).get("twin", {}).get(need))


def record(twin: Path, name: str, settings: dict[str, str]) -> None:
    source = twin.read_text(encoding="utf-8-sig")
    prelude = ["-c", WITH_VALUES] if declares(twin, "needs-values") else []
    run = subprocess.run(
        [sys.executable, *prelude, twin],
        env=os.environ | MACHINE | settings,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if run.returncode != 0:
        sys.exit(f"{twin} failed, so its {name} stays as it was")
    # Reading as text drops a byte-order mark and carriage returns, as the Rust test does.
    digest = hashlib.sha256(source.encode()).hexdigest()
    header = [
        f"# Printed by PyTorch {version('torch')} on a mock GPU.",
        f"# twin.py sha256 {digest}",
    ]
    lines = header + [line.rstrip() for line in run.stdout.splitlines()]
    twin.with_name(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"recorded {twin.parent.name}/{name}")


def main(names: list[str]) -> None:
    twins = [LESSONS / name / "twin.py" for name in names] or sorted(LESSONS.glob("*/twin.py"))
    for twin in twins:
        if not twin.is_file():
            sys.exit(f"there is no {twin}")
        recordings = ON_CARDS if declares(twin, "needs-a-card") else WITHOUT_A_CARD | ON_CARDS
        for name, settings in recordings.items():
            record(twin, name, settings)


if __name__ == "__main__":
    main(sys.argv[1:])
