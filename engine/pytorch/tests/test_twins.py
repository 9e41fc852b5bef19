"""The lessons' twins. The package must name the holder that each chapter finds."""

import gc
import runpy

import pytest
import torch
import vramlings
from support import IS_2_16, REPOSITORY, rehearse, use_defaults, write

TWINS = sorted(REPOSITORY.glob("lessons/*/twin.py"))

# The lesson, its program, the step at which to ask, the holder, and a part of a path from it.
HOLDERS = [
    ("00", "four_linears", "C: add to total 3", "total", "AddBackward0 ×2"),
    ("01", "broken", "batch 4", "all_scores", "all_scores[0] → SoftmaxBackward0"),
    ("02", "broken", "step 4", "meter", "meter.totals['held out'] → AddBackward0"),
    ("03", "broken", "validation 1", "loss", "MmBackward0 saved its left input"),
    ("04", "only_h", "validate 3", "c", "c → AddBackward0"),
    ("05", "pinned", "empty_cache", "result", "result → its storage"),
    ("06", "broken", "after the loop", "logits", "logits → its storage"),
    ("08", "broken", "batch 1", "embeddings", "embeddings[0] → AddmmBackward0"),
    ("09", "resuming", "load onto the GPU", "checkpoint", "checkpoint['optimizer']['state']"),
    ("10", "broken", "batch 3", "summaries", "summaries[2] → its storage"),
    ("11", "job", "drop the activations", "states", "states[0] → its storage"),
    ("12", "fixed", "forward", "loss", "its checkpoint"),
    ("13", "broken", "step 3", "stats", "stats.variance → AddBackward0"),
    ("13", "hook", "step 3", "model", "model._forward_hooks["),
    ("13", "pool", "step 6", "images", "images[0] → MmBackward0"),
    ("13", "cycle", "drop the model", "<garbage>", "KeptExpBackward.output"),
    ("14", "lengths", "4 of 1024 tokens", "features", "BmmBackward0 saved its left input"),
    ("15", "measured", "validate 3", "samples", "samples[5] → its storage"),
]


class Asked(Exception):
    pass


@pytest.mark.any_gpu
@pytest.mark.parametrize(("lesson", "program", "label", "name", "path"), HOLDERS)
def test_the_holder(lesson, program, label, name, path):
    def step(now, _gpu=0):
        if now == label:
            raise Asked(vramlings.explain(), torch.cuda.memory_allocated())

    gc.disable()
    function = runpy.run_path(str(REPOSITORY / f"lessons/lesson{lesson}/twin.py"))[program]
    function.__globals__["step"] = step
    with pytest.raises(Asked) as asked:
        function()
    moment, allocated = asked.value.args
    largest = next(holding for holding in moment.holdings if holding.of_model is None)
    assert largest.holders[0].name == name, moment
    assert any(path in block.path for block in largest.blocks), moment
    assert moment.allocated == allocated and not moment.bytes_of(vramlings.Kind.UNATTRIBUTED)


def test_the_holder_in_a_twin_that_has_no_step_before_it_runs_out(tmp_path):
    twin = REPOSITORY / "lessons/lesson07/twin.py"
    run = rehearse(write(tmp_path, f"import runpy; runpy.run_path({str(twin)!r})['broken']()"))
    assert run.json["holders"][0]["name"] == "total", run.stderr
    assert run.holder("total")["frees"] > run.json["allocated"] * 0.9


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin.parent.name)
def test_a_rehearsal_changes_no_figure(twin):
    # Without an argument, this twin starts a new Python for each of its programs.
    arguments = ["broken"] if twin.parent.name == "lesson11" else []
    use_defaults()
    run = rehearse(twin, *arguments)
    assert run.status == 0, run.stderr
    rows = [line.split("|")[1].split() for line in run.stdout.splitlines() if " | " in line]
    assert run.json["peak"] >= max(float(row[1]) for row in rows) * 2**20
    assert run.json["peaks"][0]["file"] == str(twin), run.stderr
    if IS_2_16:
        recorded = twin.with_name("twin.a100.txt").read_text().splitlines()
        expected = [line.split("|")[1].split() for line in recorded if " | " in line]
        assert rows == (expected[: len(rows)] if arguments else expected)
