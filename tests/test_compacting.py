"""A loop that is compacted for lanes in step gives what it gave before."""

import pytest
import torch
from small_models import launched, written

from gpusom.kernels import reference
from gpusom.kernels.compiler import compacting, ir, translation
from gpusom.kernels.engine import choose_engine

MODEL = """
__name__ = "gpusom.trial"  # so that it is compiled without checks


def entry(state, lane):
    values, results = state
    digits = 1
    count = 0
    for k in range(7):
        value = values[lane, k]
        {before}
        if {test}:
            digits = digits * 10 + k + values[lane, 6 - k]
            {inside}
    results[lane] = 100 * digits + count
"""
PLAIN = {"before": "pass", "test": "value > 0", "inside": "pass"}


@pytest.mark.parametrize(
    ("changes", "is_compacted"),
    [
        ({}, True),
        ({"inside": "if digits > 999: break"}, True),
        ({"test": "value > count", "inside": "count += 1"}, False),
        ({"before": "count += 1"}, False),
        ({"inside": "values[lane, 6 - k] = -value"}, False),
        ({"inside": "pass\n        else: count += values[lane, 0]"}, False),
    ],
)
def test_only_turns_that_do_nothing_are_skipped(changes, is_compacted, tmp_path, monkeypatch):
    bodies = []

    def compile_and_note(given):
        bodies.append(given.body)
        return real.compile(given)

    real = reference.TARGET
    monkeypatch.setattr(reference, "TARGET", translation.Target(compile_and_note))
    monkeypatch.setattr(compacting, "WORTH_COMPACTING", 1)
    entry = written(tmp_path / "model.py", MODEL.format(**PLAIN | changes)).entry
    state = torch.randint(-3, 3, (200, 7), generator=torch.Generator().manual_seed(0)), torch.zeros(200).long()
    got = launched(choose_engine("cpu", "torch"), entry, *state)
    expected = launched(choose_engine("cpu", "python"), entry, *state)
    assert all(map(torch.equal, got, expected))
    assert any(isinstance(each, ir.While) for each in ir.walk(bodies[0])) == is_compacted
