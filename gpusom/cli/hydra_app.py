"""`gpusom run` as a Hydra application."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from gpusom.cli import optuna_sweeper
from gpusom.cli.grammar import product, quote_nested
from gpusom.cli.hydra_settings import chosen_folder, refuse_chdir
from gpusom.cli.points import plan_of
from gpusom.errors import GpusomError
from gpusom.settings import Experiment
from gpusom.settings.plan import Study, show

PACKAGE = Path(__file__).parents[1]
# A wheel carries conf/ inside the package.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"


def run(arguments: Sequence[str]) -> None:
    store = ConfigStore.instance()
    extras = {
        "study": {name: getattr(Study(), name) for name in Study.__dataclass_fields__},
        "cases": {},
        "points": None,
        # Not in gpusom.yaml, where it would win over a study's own choice of sweeper.
        "defaults": ["_self_", {"override /hydra/sweeper": "fused"}],
    }
    defaults = Experiment().to_dict()
    defaults["population"]["size"] = None  # so that a size of 10 that is typed can be told from the default
    store.store("settings", defaults | extras)
    store.store("gpusom", {"app_name": "gpusom", "template": _help()}, group="hydra/help")
    store.store("fused", {"_target_": "hydra_plugins.gpusom_sweeper.FusedSweeper", "params": {}}, group="hydra/sweeper")
    optuna_sweeper.register()
    OmegaConf.register_new_resolver("product", product, replace=True)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors come here, and are not printed there
    before = sys.argv
    sys.argv = ["gpusom run", *map(quote_nested, arguments)]
    try:
        # Hydra 1.3 gives argparse a help that is no string, and Python would refuse that.
        with mock.patch.object(argparse.ArgumentParser, "_check_help", create=True):
            hydra.main(str(CONF), "gpusom", version_base="1.3")(run_alone)()
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise GpusomError(_one_line(error)) from error
    finally:
        sys.argv = before


def run_alone(config: DictConfig) -> None:
    """The task of any sweeper other than gpusom's own: one point at a time."""
    settings = HydraConfig.get()
    refuse_chdir(settings)
    plan = plan_of([(config, {})], {}, ())
    if plan.base.out is None and chosen_folder(settings):
        plan = plan.with_execution({"out": settings.runtime.output_dir})
    from gpusom.cli.console import carry_out

    carry_out(plan, ["run", *sys.argv[1:]])


def refuse_shadowed(config: DictConfig) -> None:
    """Hydra would silently prefer the built-in file."""
    for source in config.hydra.runtime.config_sources:
        if source.schema == "file" and Path(source.path).resolve() != CONF.resolve():
            for own in CONF.rglob("*.yaml"):
                if (twin := Path(source.path) / own.relative_to(CONF)).exists():
                    raise GpusomError(f"{twin} has the name of a built-in config file: rename it")


def _one_line(error: BaseException) -> str:
    text = str(error) or str(error.__cause__ or error.__context__)
    if unknown := re.match(r"Could not override '([^']+)'\.\s+To append", text):
        try:
            Experiment.full_name(unknown[1])
        except GpusomError as better:
            return str(better)
    if type(error).__name__ == "OverrideParseException":
        text = f"cannot parse {getattr(error, 'override', '')}: {text.splitlines()[0]}; quote text as \"key='text'\""
    return " ".join(text.split("Config search path:")[0].split())


def _help() -> str:
    specs = Experiment.specs().items()
    settings = [f"  {key}={show(spec.default)}\n      {spec.meaning} ({spec.allows})" for key, spec in specs]
    return "\n".join(
        [
            "usage: gpusom run [-m] [-cd DIR] [KEY=VALUE ...]\n",
            "Run an experiment. KEY=A,B,C or KEY='range(0,5)' sweeps a key.\n",
            "To fit a key: hydra/sweeper=optuna hydra.sweeper.measure=NAME KEY='interval(0,1)'\n",
            "Config groups, as in experiment=paper:\n$APP_CONFIG_GROUPS",
            "Settings and their defaults:",
            *settings,
            "\n--cfg job prints the composed settings, and --hydra-help lists Hydra's own flags.",
        ]
    )
