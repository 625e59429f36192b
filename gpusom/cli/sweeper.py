"""Turn a Hydra multirun into one plan, and hand its shards to Hydra's launcher."""

import logging
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.types import HydraContext
from omegaconf import DictConfig, read_write

from gpusom.cli.grammar import values_of
from gpusom.cli.hydra_app import refuse_shadowed
from gpusom.cli.hydra_settings import into_chosen_folder, refuse_chdir, refuse_job_settings, requeue_timeouts
from gpusom.cli.points import plan_of
from gpusom.errors import GpusomError, describe
from gpusom.settings.experiment import EXECUTION
from gpusom.settings.plan import Plan, axis, combinations

log = logging.getLogger("gpusom")


def sweep(context: HydraContext, config: DictConfig, params: Mapping[str, Any], arguments: Sequence[str]) -> None:
    refuse_shadowed(config)
    HydraConfig.instance().set_config(config)
    here = config.hydra.launcher._target_.endswith(".BasicLauncher")
    refuse_chdir(config.hydra)
    if here:
        refuse_job_settings(config.hydra)
    parser = OverridesParser.create(config_loader=context.config_loader)
    typed = parser.parse_overrides(list(arguments))
    listed = parser.parse_overrides([f"{key}={value}" for key, value in params.items()])
    fixed: list[str] = []
    groups: dict[str, list[str]] = {}
    grid: dict[str, Iterator[Any]] = {}
    overrides = {override.get_key_element().lstrip("+"): override for override in (*listed, *typed)}
    for key, override in overrides.items():
        if not override.is_sweep_override():
            fixed.append(str(override.input_line))
        elif key == "points":
            raise GpusomError(f"{override.input_line}: points takes one file; quote a name that has a comma")
        elif not override.is_discrete_sweep():
            raise GpusomError(f"{override.input_line} is no grid: list its values, or use range()")
        elif re.search(r"=\d+(,\d+)*,0\d\d(,|$)", str(override.input_line)):
            raise GpusomError(f"{override.input_line}: commas make a sweep, so write numbers without them")
        elif _is_group(context, override):
            groups[override.get_key_element()] = list(override.sweep_string_iterator())
        else:
            grid[key] = values_of(override)
    choices = combinations(groups)
    composed = [[*fixed, *(f"{key}={value}" for key, value in choice.items())] for choice in choices]
    configs = (
        (context.config_loader.load_sweep_config(config, lines), {k.lstrip("+"): v for k, v in choice.items()})
        for lines, choice in zip(composed, choices, strict=True)
    )
    plan = plan_of(configs, {key: axis(key, values) for key, values in grid.items()}, [o.key_or_group for o in typed])
    if groups and config.get("points") is None:
        plan = plan.ordered_by(list(overrides))
    plan = into_chosen_folder(plan, config.hydra)
    with env_override(config.hydra.job.env_set):
        from gpusom.cli.console import carry_out

        carry_out(plan, ["run", *sys.argv[1:]], None if here else partial(_launch, context, config, composed[0]))


def _is_group(context: HydraContext, override: Override) -> bool:
    """`map={rows:4},{rows:6}` sets values, even if there is a group of that name."""
    if not context.config_loader.get_group_options(override.key_or_group):
        return False
    return not isinstance(next(iter(override.sweep_iterator()), None), dict)


def _launch(context: HydraContext, config: DictConfig, overrides: Sequence[str], plan: Plan) -> None:
    import torch

    from gpusom.sweeps.locks import Locks

    out = Path(str(plan.base.out)).expanduser().resolve()
    shards = min(plan.base.shards or max(2, torch.cuda.device_count()), plan.runs)
    logs = str(out / "launcher").replace("${", r"\${")
    with read_write(config.hydra):
        config.hydra.sweep.dir = logs
        requeue_timeouts(config.hydra)
    task = partial(_play_shard, str(out), {key: plan.base[key] for key in EXECUTION}, shards, Locks(out).ticket())
    launcher = Plugins.instance().instantiate_launcher(context, task, config)
    place = f"hydra.sweep.dir={QuotedString(logs, Quote.single).with_quotes()}"
    log.info("Handing %d shards to %s.", shards, type(launcher).__name__)
    try:
        jobs = launcher.launch([[*overrides, place, f"++shard={k}"] for k in range(shards)], initial_job_idx=0)
        for job in jobs:
            _ = job.return_value  # raises what the job raised
    except Exception as error:
        log.warning("A shard was lost: %s", describe(error))


def _play_shard(out: str, execution: dict[str, Any], shards: int, ticket: str | None, config: DictConfig) -> None:
    from gpusom.api.execution import play_shard

    play_shard(out, execution, config.shard, shards, ticket)
