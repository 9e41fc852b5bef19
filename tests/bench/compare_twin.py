"""Runs a lesson's twin on this machine's GPU, and compares its figures with the mock's.

The status is 0 if they agree, 1 if they differ, and 77 if they cannot be compared.
"""

import difflib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

LESSONS = Path(__file__).resolve().parents[2] / "lessons"
SKIPPED = 77

Gpus = list[dict[str, Any]]


class NoComparison(Exception):
    """Says why."""


class Output(NamedTuple):
    source: str
    lines: list[str]
    error: str | None = None
    """The last line of its traceback, if it did not finish."""


def reserved_mib(twin: Path) -> int:
    """The most that any of its recordings reserves."""
    texts = (file.read_text(encoding="utf-8") for file in twin.parent.glob("twin.*.txt"))
    rows = [row for text in texts for row in _figures(text.splitlines()) if " | " in row]
    return max((int(float(row.split()[-1])) for row in rows), default=0)


def run(arguments: list[str], source: str, environment: dict[str, str]) -> Output:
    result = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False
    )
    lines = [line.rstrip() for line in result.stdout.splitlines()]
    if result.returncode == 0:
        return Output(source, lines)
    print(f"On {source}:\n{result.stderr}")
    errors = re.findall(r"(?m)^[\w.]+(?:Error|Exception)\b.*", result.stderr)
    return Output(source, lines, errors[-1] if errors else f"status {result.returncode}")


def recorded(twin: Path, gpus: Gpus) -> Output | None:
    """The recording of this PyTorch on a card of this shape, if there is one."""
    from vramlings import mock

    version = gpus[0]["pytorch"].partition("+")[0]
    for key, card in mock.CARDS.items():
        shape = [card.compute_capability, card.multiprocessors, card.threads_per_multiprocessor]
        if shape == gpus[0]["shape"] and (file := twin.with_name(f"twin.{key}.txt")).exists():
            header, _digest, *lines = file.read_text(encoding="utf-8").splitlines()
            if f"PyTorch {version} " in header:
                return Output(file.name, lines)
    return None


def on_mock(twin: Path, gpus: Gpus) -> Output:
    from vramlings import mock

    first = gpus[0]
    try:
        settings = mock.environment(memory=first["total"], gpus=min(len(gpus), 8))
    except mock.Unavailable as error:
        raise NoComparison(f"it has no recording for this machine, and {error}") from None
    names = ("ORACLE_SM", "ORACLE_MULTIPROCESSORS", "ORACLE_THREADS")
    settings |= dict(zip(names, map(str, first["shape"]), strict=True))
    settings["ORACLE_CONTEXT_MIB"] = str((first["total"] - first["free"]) >> 20)
    # `rehearse` then stays on this mock, which may be no known card.
    settings[mock._RESTARTED] = str(mock.build())
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # It would hide the mock's GPUs too.
    return run(["-m", "vramlings", "rehearse", str(twin)], "the mock", os.environ | settings)


def without_other_programs(expected: Output, found: Output) -> Output:
    """A twin leaves out the programs that need a second GPU, and the recordings have two."""
    ran, lines, is_kept = set(found.lines), [], True
    for line in expected.lines:
        if line.startswith("== ") and not (is_kept := line in ran):
            print(f"Not run with one GPU: {line.removeprefix('== ').partition(':')[0]}")
        lines += [line] * is_kept
    return expected._replace(lines=lines)


def judge(expected: Output, found: Output) -> int:
    """Other lines may differ, as the mock has no values and messages quote the card's size."""
    names = expected.source, found.source
    differences = list(difflib.unified_diff(expected.lines, found.lines, *names, n=1, lineterm=""))
    print("\n".join(differences) or f"Every line is that of {expected.source}.")
    if expected.error and not found.error:
        raise NoComparison(f"it ran, but not on the mock: {expected.error}")
    if _figures(expected.lines) != _figures(found.lines) or (found.error and not expected.error):
        print(f"The figures differ from those of {expected.source}.")
        return 1
    if found.error:
        raise NoComparison(f"it does not run with this card and PyTorch: {found.error}")
    if not (rows := sum(" | " in line for line in found.lines)):
        print("It printed no figures.")
        return 1
    print(f"All {rows} rows of figures are those of {expected.source}.")
    return 0


def _figures(lines: list[str]) -> list[str]:
    """The programs' titles, their steps, and where they run out of memory."""
    return [line for line in lines if re.match(r"== |out of memory$|.* \| [\d. ]+$", line)]


def main(lesson: str) -> int:
    twin = LESSONS / lesson / "twin.py"
    # In a process of its own, whose context is gone before the twin starts.
    probe = [sys.executable, str(Path(__file__).with_name("pytorch_gpus.py")), "--json"]
    gpus = list(map(json.loads, subprocess.check_output(probe, text=True).splitlines()))
    found = run([str(twin)], "the GPU", dict(os.environ))
    print("\n".join(found.lines), end="\n\n")
    if found.error and found.error.startswith("ModuleNotFoundError"):
        raise NoComparison(found.error)
    if (expected := recorded(twin, gpus)) is None:
        expected = on_mock(twin, gpus)
    elif len(gpus) == 1 and not found.error:
        expected = without_other_programs(expected, found)
    return judge(expected, found)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1]))
    except NoComparison as reason:
        print(" ".join(str(reason).split()))
        sys.exit(SKIPPED)
