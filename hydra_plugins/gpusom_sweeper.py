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
