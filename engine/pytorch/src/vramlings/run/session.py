"""One run of a script: it explains when memory runs out and when the script ends."""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from enum import Enum, auto
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING

from ..api import collector_paused
from ..explanation import Explanation
from ..origin import Origin
from . import exiting, report, side_effects
from .accuracy import Accuracy, Caveat
from .children import Children
from .report import Failure

if TYPE_CHECKING:
    from ..mock.rehearsal import Rehearsal
    from ..scratch import Outcome, Scratch
    from .outputs import JsonFile
    from .peaks import Peaks

# A script may catch the error and try again, many times.
MAX_FAILURES = 10


class _Stage(Enum):
    RUNNING = auto()
    REPORTING = auto()
    TERMINATING = auto()
    """SIGTERM has come, and takes effect when the report is done."""
    REPORTED = auto()


class Session:
    def __init__(
        self, json_file: JsonFile | None, rehearsal: Rehearsal | None, scratch: Scratch | None
    ) -> None:
        self._json_file = json_file
        self._rehearsal = rehearsal
        self._scratch = scratch
        self._process, self._folder = os.getpid(), os.getcwd()
        self._stage = _Stage.RUNNING
        self._has_pytorch = self._has_failed = False
        self._peaks: Peaks | None = None
        self._failures: dict[tuple[tuple[str, int], ...], Failure] = {}
        self._latest_failure: Failure | None = None
        self._ending: Explanation | None = None
        self._advice: list[str] = []
        self._caveats: list[Caveat] = []
        self._children = Children()

    def attach(self) -> None:
        """Is called as soon as PyTorch has been imported. It leaves CUDA for the script to start."""
        import torch

        self._has_pytorch = True
        if self._rehearsal is not None:
            self._rehearsal.attach()
        # A ROCm build has the same allocator, under the same names.
        if torch.version.cuda or torch.version.hip:
            from .peaks import Peaks

            self._peaks = Peaks()
            torch.cuda._lazy_call(self._start)

    def script_raised(self, frames: Sequence[FrameType]) -> None:
        """Explains now, while the traceback's frames still have their variables."""
        error = sys.exc_info()[1]
        self._has_failed = not (isinstance(error, SystemExit) and not error.code)
        if self._json_file is not None:
            self._json_file.script_raised(error)
        if not self._has_pytorch or os.getpid() != self._process:
            return
        if self._has_failed:
            reason = f"The script stopped early, with {type(error).__name__}."
            self._caveats.append(Caveat(Accuracy.LOWER_BOUND, reason))
        if self._rehearsal is not None:
            self._advice = self._rehearsal.advice_on(error)
        if (
            type(error) is sys.modules["torch"].OutOfMemoryError
            and self._latest_failure is not None
        ):
            self._ending = self._latest_failure.explanation
        else:
            self._ending = self._explain(None, finished=frames)

    def terminate(self, _signal: int, frame: FrameType | None) -> None:
        """Reports at SIGTERM. As without this package, none of the script's code runs after it."""
        stage, self._stage = self._stage, _Stage.TERMINATING
        if stage in (_Stage.REPORTING, _Stage.TERMINATING):
            return
        try:
            exiting.ignore_children()
            self._caveats.append(Caveat(Accuracy.LOWER_BOUND, "SIGTERM stopped the script early."))
            if stage is _Stage.RUNNING and os.getpid() == self._process:
                self._report(frame)
        finally:
            exiting.die_of_sigterm()

    def finish(self) -> None:
        if os.getpid() != self._process:  # The script may have forked.
            return
        self._stage, is_written = _Stage.REPORTING, False
        try:
            is_written = self._report(None)
        finally:
            stage, self._stage = self._stage, _Stage.REPORTED
            if stage is _Stage.TERMINATING:
                exiting.die_of_sigterm()
            if not is_written and not self._has_failed:
                exiting.fail_at_exit(2)

    def _report(self, frame: FrameType | None) -> bool:
        """Returns whether all of it was written."""
        outcome = self._scratch.outcome() if self._scratch else None
        effects = side_effects.lines(outcome, self._folder) if outcome else []
        if self._has_pytorch:
            at_end = self._ending or self._explain(frame)
        else:
            at_end = Explanation((), (), False, {}, {})
        peaks = self._peaks.finish() if self._peaks else []
        if self._rehearsal is not None:
            self._rehearsal.stop()
        if at_end is None:
            report.say(effects)
            return False
        failures = list(self._failures.values())
        is_told_already = any(at_end is failure.explanation for failure in failures)
        lines = [] if is_told_already else report.ending(at_end, self._has_pytorch)
        caveats = self._caveats + (self._rehearsal.caveats() if self._rehearsal else [])
        caveats += self._children.caveats(has_used_a_gpu=bool(peaks))
        lines += report.peaks(peaks, at_end.is_on_host, caveats)
        lines += self._rehearsal.lines() if self._rehearsal else []
        is_said = report.say(lines + self._advice + effects)
        if self._json_file is None:
            return is_said
        more = self._rehearsal.json() if self._rehearsal else {}
        more |= side_effects.fields(outcome) if outcome else {}
        content = report.as_json(at_end, peaks, caveats, failures, more)
        if problem := self._write(self._json_file, content, outcome):
            report.say([f"vramlings: cannot write {self._json_file.path}: {problem}"])
        return is_said and not problem

    def _write(self, file: JsonFile, content: bytes, outcome: Outcome | None) -> str | None:
        """Returns what has kept the JSON from being written, if anything."""
        is_own = "the script has written that file itself"
        if outcome and outcome.has_written(str(file.path)):
            return is_own
        write = partial(file.write, file.is_missed and file.earlier or content)
        try:
            self._scratch.outside(write) if self._scratch and not file.is_stream else write()
        except OSError as error:
            return is_own if isinstance(error, FileExistsError) else error.strerror
        return "the script reads it, so it is put back" if file.is_missed else None

    def _start(self) -> None:
        import torch

        if self._peaks is not None and torch.cuda.get_allocator_backend() == "native":
            self._peaks.start()
            torch._C._cuda_attach_out_of_memory_observer(self._out_of_memory)

    def _out_of_memory(self, gpu: int, requested: int, _limit: int, _free: int) -> None:
        """PyTorch calls this before it raises the error, while everything is still there."""
        assert self._peaks is not None
        self._latest_failure = None
        stack = _stack(sys._getframe(0).f_back)
        if stack in self._failures or len(self._failures) >= MAX_FAILURES:
            return
        with collector_paused():
            running_op = self._peaks.failed_request(gpu) or Origin(None, None)
            explanation = self._explain(sys._getframe(0).f_back, gpu, running_op=running_op)
        if explanation is not None:
            origin = self._peaks.with_backward_line(running_op, time.time() * 1e6)
            failure = Failure(gpu, requested, origin, explanation)
            self._failures[stack] = self._latest_failure = failure
            report.say(report.failure(failure))

    def _explain(
        self,
        caller: FrameType | None,
        gpu: int | None = None,
        finished: Sequence[FrameType] = (),
        running_op: Origin | None = None,
    ) -> Explanation | None:
        with collector_paused():
            from ..scan import scan

            try:
                return scan(caller, gpu, finished=finished, running_op=running_op)
            except Exception as error:  # noqa: BLE001 - it must not become the script's error
                report.say([f"The holders cannot be told: {error}"])
                return None


def _stack(frame: FrameType | None) -> tuple[tuple[str, int], ...]:
    """The lines that led to a failure. Those of the main thread stand in for a backward's."""
    frame = frame or sys._current_frames()[threading.main_thread().ident or 0]
    return tuple((caller.f_code.co_filename, line) for caller, line in traceback.walk_stack(frame))
