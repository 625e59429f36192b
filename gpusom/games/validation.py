"""Check what a user's file declares. The compiler checks its functions."""

from dataclasses import fields
from functools import cache
from inspect import isfunction
from typing import Any

from gpusom.errors import GpusomError
from gpusom.games.game import BatchMeasures, Game
from gpusom.games.perception import ConceptModel
from gpusom.games.rule import Rule
from gpusom.kernels.compiler.source import is_users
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
        if value is field.default or (field.name in ("step", "totals") and isfunction(value)):
            continue
        if field.name in SPECS:
            SPECS[field.name].check(name, value)
        elif field.name == "measures":
            if not isinstance(value, list | tuple) or not all(
                isfunction(m) or isinstance(m, BatchMeasures) for m in value
            ):
                raise GpusomError(f"{name} must be a list of functions")
        elif field.name in ("concepts", "rule"):
            if not isinstance(value, ConceptModel if field.name == "concepts" else Rule):
                raise GpusomError(f"{name} must be a {'ConceptModel' if field.name == 'concepts' else 'Rule'}")
            validated(value, file)
        elif not isfunction(value) and not (field.name == "play" and value is None):
            raise GpusomError(f"{name} must be a function, not {value!r}")
    if isinstance(declared, Game) and declared.choose and not declared.concepts:
        raise GpusomError(f"{file}: `choose` is asked at each BMU, so the Game needs `concepts`")
    if isinstance(declared, ConceptModel) and declared.frozen:
        functions = filter(isfunction, vars(declared).values())
        if not declared.measured_by_search or any(map(is_users, functions)):
            raise GpusomError(f"{file}: a ConceptModel with functions of your own cannot be `frozen`")
    return declared
