"""Carry out a plan for someone at a terminal."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from gpusom.api.execution import execute
from gpusom.reports.tables import headline
from gpusom.reports.tensorboard import command_for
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
    print(f"\nReport: {folder / 'report.html'}")
    print(f"Curves: {command_for(folder)}")
