"""gpusom's sweeper. Every Hydra program imports this file, so it imports gpusom only when used."""

from typing import Any

from hydra.plugins.sweeper import Sweeper


class FusedSweeper(Sweeper):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.params = params or {}

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.context = hydra_context
        self.composed = config

    def sweep(self, arguments: list[str]) -> None:
        from gpusom.cli.sweeper import sweep

        sweep(self.context, self.composed, self.params, arguments)


class FittingSweeper(Sweeper):
    """Only `gpusom run` offers it as hydra/sweeper=optuna."""

    def __init__(self, **keys: Any) -> None:
        """They are read from the composed config."""

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.context = hydra_context
        self.composed = config

    def sweep(self, arguments: list[str]) -> None:
        from gpusom.cli.optuna_sweeper import sweep

        sweep(self.context, self.composed, arguments)
