"""`hydra/sweeper=optuna`: a fit, with the keys and the grammar of Hydra's own plugin, which needs an old Optuna."""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from gpusom.api.fitting.space import Interval, Values, space_of
from gpusom.api.fitting.strategy import SAMPLERS, Strategy
from gpusom.cli.grammar import values_of
from gpusom.cli.hydra_settings import into_chosen_folder, refuse_chdir, refuse_job_settings
from gpusom.cli.points import plan_of
from gpusom.errors import GpusomError
from gpusom.settings import Experiment

# The keys under hydra.sweeper that set a field of the strategy.
FIELDS = {
    "n_trials": "trials",
    "n_jobs": "round_size",
    "direction": "direction",
    "finalists": "finalists",
    "target": "target",
    "max_failure_rate": "most_failures",
}
UNSUPPORTED = {
    "storage": "a fit goes on from its out= folder",
    "search_space": "use hydra.sweeper.params",
    "custom_search_space": "use hydra.sweeper.params, or gpusom.fit in Python",
}
# study_name is the plugin's name for a study in its storage. It changes nothing here.
OTHER_KEYS = ("measure", "params", "study_name", *UNSUPPORTED)
TPE_OPTIONS = ("n_startup_trials", "n_ei_candidates", "multivariate")


def register() -> None:
    """In this process alone. Hydra's own plugin, if it is installed, registers the same names as it is found."""
    Plugins.instance()
    store = ConfigStore.instance()
    sweeper = {
        "defaults": [{"sampler": "tpe"}],
        "_target_": "hydra_plugins.gpusom_sweeper.FittingSweeper",
        "_recursive_": False,
        **dict.fromkeys(OTHER_KEYS),
        **{key: getattr(Strategy, field) for key, field in FIELDS.items()},
    }
    store.store("optuna", sweeper, group="hydra/sweeper")
    for name, kind in SAMPLERS.items():
        options = dict.fromkeys(TPE_OPTIONS if name == "tpe" else ())
        sampler = {"_target_": f"optuna.samplers.{kind}", "seed": Strategy.seed, **options}
        store.store(name, sampler, group="hydra/sweeper/sampler")


def sweep(context: HydraContext, config: DictConfig, arguments: Sequence[str]) -> None:
    from gpusom.cli.hydra_app import refuse_shadowed

    refuse_shadowed(config)
    HydraConfig.instance().set_config(config)
    if not config.hydra.launcher._target_.endswith(".BasicLauncher"):
        raise GpusomError(
            "hydra/sweeper=optuna plays each round as one batch in this process: leave out hydra/launcher"
        )
    refuse_chdir(config.hydra)
    refuse_job_settings(config.hydra)
    keys: Any = OmegaConf.to_container(config.hydra.sweeper, resolve=True)
    strategy = _strategy_of(keys)
    if not isinstance(keys["measure"], str):
        raise GpusomError("hydra/sweeper=optuna needs the name of a measure, as in hydra.sweeper.measure=coherence")
    trials = TrialConfigs(context, config, keys["params"] or {}, arguments)

    from gpusom.api.fitting.fitter import Fitter  # torch is slow to import
    from gpusom.cli.console import present
    from gpusom.sweeps.folder import new_name

    new_folder = new_name()
    with env_override(config.hydra.job.env_set):
        fitter = Fitter(lambda values: trials.build(values, new_folder), trials.space, keys["measure"], strategy)
        found = fitter.run(True, shlex.join(["gpusom", "run", *sys.argv[1:]]))
    print(f"{found.finalists.to_string(index=False)}\n\n{found}\n")
    present(found.result)
    print(f"Trials: {found.folder}/trials.csv")


class TrialConfigs:
    """The space that the overrides name, and the experiment for any values in it."""

    def __init__(
        self, context: HydraContext, config: DictConfig, params: Mapping[str, Any], arguments: Sequence[str]
    ) -> None:
        parser = OverridesParser.create(config_loader=context.config_loader)
        typed = parser.parse_overrides(list(arguments))
        listed = parser.parse_overrides([f"{key}={value}" for key, value in params.items()])
        overrides = {override.key_or_group: override for override in (*listed, *typed)}
        swept = {key: override for key, override in overrides.items() if override.is_sweep_override()}
        if not swept:
            raise GpusomError("hydra/sweeper=optuna needs something to fit, such as 'game.radius=interval(0,3)'")
        fixed = [str(override.input_line) for key, override in overrides.items() if key not in swept]
        self._groups = {
            key: override.get_key_element()
            for key, override in swept.items()
            if context.config_loader.get_group_options(key)
        }
        variables = [key for key, override in swept.items() if override.is_add() and not Experiment.knows(key)]
        self.space = space_of({key: _allowed(each) for key, each in swept.items()}, [*self._groups, *variables])
        self._hydra = config.hydra
        self._composed = cache(lambda choices: context.config_loader.load_sweep_config(config, [*fixed, *choices]))

    def build(self, values: Values, new_folder: str) -> Experiment:
        config = self._composed(tuple(f"{typed}={values[key]}" for key, typed in self._groups.items()))
        if config.cases or config.get("points"):
            raise GpusomError("a fit starts from one experiment, so it can have no `cases` or `points`")
        grid = {key: [value] for key, value in values.items() if key not in self._groups}
        point = into_chosen_folder(plan_of([(config, {})], grid, ()), self._hydra).base
        return point if point.out else point.replace({"out": new_folder})


def _allowed(override: Override) -> Interval | list[Any]:
    """As in Hydra's plugin, a range includes its end."""
    given = override.value()
    if isinstance(given, IntervalSweep):
        return Interval(given.start, given.end, "log" in given.tags, whole=isinstance(given.start, int))  # type: ignore[arg-type]
    if isinstance(given, RangeSweep) and not given.shuffle:
        numbers: Any = (given.start, given.stop, given.step)
        start, stop, step = numbers
        return Interval(start, stop, "log" in given.tags, step, whole=all(isinstance(n, int) for n in numbers))
    if re.search(r"=\d+(,\d+)*,0\d\d(,|$)", str(override.input_line)):
        raise GpusomError(f"{override.input_line}: commas make a choice, so write numbers without them")
    return list(values_of(override))


def _strategy_of(keys: Mapping[str, Any]) -> Strategy:
    for key, value in keys.items():
        if key not in (*FIELDS, *OTHER_KEYS, "sampler", "_target_", "_recursive_"):
            raise GpusomError(f"hydra.sweeper.{key} is not one of {', '.join([*FIELDS, 'measure', 'params'])}")
        if key in UNSUPPORTED and value is not None:
            raise GpusomError(f"hydra.sweeper.{key} is not supported: {UNSUPPORTED[key]}")
    if not isinstance(keys["sampler"], dict) or not isinstance(keys["params"] or {}, dict):
        raise GpusomError("hydra.sweeper.sampler and params are dictionaries; choose with hydra/sweeper/sampler=NAME")
    options = {key: value for key, value in keys["sampler"].items() if value is not None}
    names = {f"optuna.samplers.{kind}": name for name, kind in SAMPLERS.items()}
    if (target := options.pop("_target_", None)) not in names:
        raise GpusomError(f"hydra/sweeper/sampler must be {', '.join(SAMPLERS)}, not {target}")
    seed = Strategy.SPECS["seed"].check("hydra.sweeper.sampler.seed", options.pop("seed", Strategy.seed))
    fields = {field: Strategy.SPECS[field].check(f"hydra.sweeper.{key}", keys[key]) for key, field in FIELDS.items()}
    return Strategy(sampler=names[target], seed=seed, options=options, **fields)
