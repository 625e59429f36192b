"""Check what a user's file declares. The compiler checks its functions."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from inspect import isfunction
from typing import Any, get_args, get_origin

from gpusom.errors import GpusomError
from gpusom.games.game import BatchMeasures, Game
from gpusom.games.perception import ConceptModel
from gpusom.games.rule import Rule
from gpusom.games.world import World
from gpusom.kernels.compiler.primitives import place_of
from gpusom.kernels.compiler.source import is_users, signature_of
from gpusom.settings import Experiment
from gpusom.settings.fields import Spec

SPECS = {
    "coins": Spec(int, 1, "", 1, 1000),
    "stores": Spec(int, 2, "", 0, 10**6),
    "step": Spec(int, 1, "", 0, 2**40),
    "totals": Spec(bool, False, ""),
    "cost": Spec(float, 1, "", 0.01, 1e9),
    "success": Spec(str, "best", "", choices=("best", "any")),
    "radius": Spec(float, None, "", 0, 32),
    "frozen": Spec(bool, False, ""),
    "measured_by_search": Spec(bool, False, ""),
}


@cache
def validated(declared: Game | Rule | ConceptModel, file: str) -> Any:
    for field in fields(declared):
        value = getattr(declared, field.name)
        name = f"{file}: `{field.name}` of the {type(declared).__name__}"
        if isfunction(value):
            _check_parameters(value, field.name, field.type)
        if value is field.default or (field.name in ("step", "totals", "reads") and isfunction(value)):
            continue
        if field.name in SPECS:
            SPECS[field.name].check(name, value)
        elif field.name == "measures":
            if not isinstance(value, list | tuple) or not all(
                isfunction(m) or isinstance(m, BatchMeasures) for m in value
            ):
                raise GpusomError(f"{name} must be a list of functions")
            _check_measures(value, name)
        elif field.name == "reads":
            for key in Spec(tuple, (), "").check(name, value):
                if key not in Experiment.specs():
                    raise GpusomError(f"{name} lists {key}, which is not a setting")
        elif field.name in ("concepts", "rule"):
            if not isinstance(value, ConceptModel if field.name == "concepts" else Rule):
                raise GpusomError(f"{name} must be a {'ConceptModel' if field.name == 'concepts' else 'Rule'}")
            validated(value, file)
        elif not isfunction(value) and not (field.name == "play" and value is None):
            raise GpusomError(f"{name} must be a function, not {value!r}")
    if isinstance(declared, ConceptModel) and declared.frozen:
        functions = filter(isfunction, vars(declared).values())
        if not declared.measured_by_search or any(map(is_users, functions)):
            raise GpusomError(f"{file}: a ConceptModel with functions of your own cannot be `frozen`")
    return declared


def _check_parameters(function: Callable[..., Any], role: str, annotation: Any) -> None:
    """It must take as many arguments as the annotation's `Callable` has."""
    for option in (annotation, *get_args(annotation)):
        if get_origin(option) is Callable and isinstance(kinds := get_args(option)[0], list):
            try:
                signature_of(function).bind(*kinds)
            except TypeError:
                wanted = f"({', '.join(kind.__name__ for kind in kinds)})"
                raise GpusomError(
                    f"{place_of(function)}: as `{role}`, {function.__name__} must take {wanted}"
                ) from None


def _check_measures(measures: Any, name: str) -> None:
    functions = list(filter(isfunction, measures))
    for function in functions:
        _check_parameters(function, "measures", Callable[[World], float])
    if len({function.__name__ for function in functions}) < len(functions):
        raise GpusomError(f"{name} are known by their functions' names, which must differ")
