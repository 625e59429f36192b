"""Carry out a plan for someone at a terminal."""

import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from gpusom.api.execution import execute
from gpusom.reports.tables import headline
from gpusom.settings.plan import Plan
from gpusom.sweeps.folder import new_name
from gpusom.sweeps.result import Result

MOST_ROWS = 30


def carry_out(
    plan: Plan,
    arguments: Sequence[str],
    launch: Callable[[Plan], None] | None = None,
    paths: Mapping[str, str] | None = None,
) -> None:
    if plan.base.out is None:
        plan = plan.with_execution({"out": new_name()})
    result = execute(plan, True, shlex.join(["gpusom", *arguments]), launch and partial(launch, plan), paths)
    present(result)
    if result.failures:
        sys.exit(f"gpusom: {len(result.failures):,} of {len(plan.points):,} points failed")


def present(result: Result) -> None:
    if len(table := headline(result)):
        print(table.head(MOST_ROWS).to_string(index=False))
    if len(table) > MOST_ROWS:
        print(f"... and {len(table) - MOST_ROWS:,} more rows")
    folder = Path(str(result.folder))
    beside = Path(sys.executable).with_name("tensorboard")
    # After `make run`, the environment is not activated.
    program = str(beside) if beside.exists() and shutil.which("tensorboard") != str(beside) else "tensorboard"
    print(f"\nReport: {folder / 'report.html'}")
    print(f"Curves: {shlex.join([program, '--logdir', str(folder / 'tensorboard')])}")
