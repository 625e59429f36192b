"""Say what to write in place of Python that is outside the language of models."""

import ast
from typing import Any

from gpusom.kernels.compiler.builder import UnsupportedError

ANY_PYTHON = "only engine=python runs all of Python"
COLLECTION = f"use a tuple or an own_array, as {ANY_PYTHON}"
LOOP = f"write a loop, as {ANY_PYTHON}"
STATE = "keep state in an own_array"
ADVICE: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.List, ast.Dict, ast.Set), COLLECTION),
    **dict.fromkeys((ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp, ast.Slice), LOOP),
    **dict.fromkeys((ast.Lambda, ast.FunctionDef), "define it with def, outside this function"),
    **dict.fromkeys((ast.Import, ast.ImportFrom), "import at the top of the file"),
    **dict.fromkeys((ast.Global, ast.Nonlocal), STATE),
    **dict.fromkeys((ast.For, ast.While), "a loop can have no `else`"),
}


def refusal_of(node: ast.AST) -> UnsupportedError:
    first_line = ast.unparse(node).splitlines()[0]
    return UnsupportedError(f"`{first_line}` cannot be compiled: {ADVICE.get(type(node), ANY_PYTHON)}")


def refuse_if_barred(function: Any) -> None:
    """For calls whose arguments are beside the point."""
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or type(owner).__module__
    if function is print or function is breakpoint or module == "pdb":
        raise UnsupportedError(f"{function.__name__} needs engine=python")
    if module in ("random", "secrets") or module.startswith("numpy.random"):
        raise UnsupportedError("a model's chance must come from its seed: use draw, with below or uniform, or happens")
