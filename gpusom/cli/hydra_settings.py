"""Hydra's own settings are made for a job per point. A fused sweep honours each of them, or refuses it by name."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from gpusom.errors import GpusomError
from gpusom.settings.plan import Plan

USUAL_FOLDERS = {"run": "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}", "sweep": "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}"}
REQUEUES = 20  # of a shard that Slurm times out; each goes on from the last checkpoint


def chosen_folder(hydra: Any) -> tuple[str, str] | None:
    """The key and the value of an output folder that was set in Hydra's way."""
    raw: Any = OmegaConf.to_container(hydra)
    chosen = {mode: str(hydra[mode].dir) for mode, usual in USUAL_FOLDERS.items() if raw[mode]["dir"] != usual}
    mode = "sweep" if "sweep" in chosen else "run"
    return (f"hydra.{mode}.dir", chosen[mode]) if chosen else None


def into_chosen_folder(plan: Plan, hydra: Any) -> Plan:
    if not (chosen := chosen_folder(hydra)):
        return plan
    key, folder = chosen
    if plan.base.out is not None and Path(plan.base.out) != Path(folder):
        raise GpusomError(f"{key}={folder} and out={plan.base.out} both name the output folder: give one")
    return plan.with_execution({"out": folder})


def refuse_chdir(hydra: Any) -> None:
    if hydra.job.chdir:
        raise GpusomError("hydra.job.chdir=true is not supported: paths start from the directory of the command")


def refuse_job_settings(hydra: Any) -> None:
    """These take effect in a launcher's jobs, and without a launcher there are none."""
    raw: Any = OmegaConf.to_container(hydra)
    given = {
        "hydra.callbacks": bool(raw["callbacks"]),
        "hydra.sweep.subdir": raw["sweep"]["subdir"] != "${hydra.job.num}",
        "hydra.output_subdir": raw["output_subdir"] is not None,
        "hydra/job_logging": raw["runtime"]["choices"]["hydra/job_logging"] != "none",
    }
    for key, is_given in given.items():
        if is_given:
            raise GpusomError(f"{key} applies to Hydra's jobs: add a hydra/launcher, or hydra/sweeper=basic")


def requeue_timeouts(hydra: Any) -> None:
    """Slurm's launcher would give a shard up at its first time-out."""
    typed = any("hydra.launcher.max_num_timeout=" in override for override in hydra.overrides.hydra)
    if hydra.launcher.get("max_num_timeout") == 0 and not typed:
        hydra.launcher.max_num_timeout = REQUEUES
