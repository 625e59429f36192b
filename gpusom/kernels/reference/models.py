"""Run a model as torch operations: a lane is an element of a tensor."""

from functools import cache
from typing import Any

import numpy as np
import torch

from gpusom.kernels.compiler import primitives  # noqa: F401 (the templates call it)
from gpusom.kernels.compiler.ir import Store, walk
from gpusom.kernels.compiler.masking import Dialect, MaskedSource
from gpusom.kernels.compiler.translation import Kernel, Target, Translation
from gpusom.kernels.reference.channels import FORMS

MOST_LANES = 1 << 20  # at a time
TEMPLATES = {
    "not": "~{0}",
    "select": "torch.where({0}, {1}, {2})",
    "int": "{0}.long()",
    "float": "{0}.double()",
    "shift_right": "primitives.shift_right({0}, {1})",
    "scaled": "primitives.scaled({0}, {1})",
    "quotient": "quotient({0}, {1})",
    "float32": "{0}.float().double()",
    "int32": "{0}.int().long()",
    "bits_of": "{0}.view(torch.int64)",
    "from_bits": "{0}.view(torch.float64)",
    "square_root": "square_root({0})",
    "load_int": "load({0}, {1} + {2}, {3}).long()",
    "load_float": "load({0}, {1} + {2}, {3}).double()",
    "store": "store({0}, {1} + {2}, {3}, {4})",
    "any": "{0}.any()",
    "own_turns": "{0} * {1}",
    "most": "int({0}.max())",
    "turn": "zero + {0}",
}


def quotient(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    trouble = (b == 0) | (b == -1)  # a processor would trap
    return torch.where(trouble, -a, a.div(b.masked_fill(trouble, 1), rounding_mode="trunc"))


def square_root(x: torch.Tensor) -> torch.Tensor:
    """On a CPU, torch's own is off by a bit for about one number in a hundred."""
    with np.errstate(invalid="ignore"):
        return torch.as_tensor(np.sqrt(x.numpy())) if x.is_cpu else x.sqrt()


def load(buffer: torch.Tensor, index: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return buffer.index_select(0, index * mask)


def store(buffer: torch.Tensor, index: torch.Tensor, value: torch.Tensor, mask: torch.Tensor) -> None:
    if len(on := mask.nonzero()[:, 0]):
        buffer.index_copy_(0, index.expand_as(mask)[on], value.expand_as(mask)[on].to(buffer.dtype))


def _compile(translation: Translation) -> Kernel:
    constants: dict[str, Any] = {"zero": 0}

    def constant(value: bool | int | float) -> str:
        constants[f"c{len(constants)}"] = value
        return f"c{len(constants) - 1}"

    source = MaskedSource(translation, Dialect(TEMPLATES, constant))
    code = compile(source.text, f"<{translation.name} under torch>", "exec")
    written = {statement.place.buffer for statement in walk(translation.body) if isinstance(statement, Store)}

    @cache
    def function_for(device: torch.device) -> Any:
        scope = globals() | source.functions | {name: _tensor(value, device) for name, value in constants.items()}
        exec(code, scope)
        return scope["lanes"]

    def run(arguments: list[Any], lanes: int, device: torch.device) -> None:
        here = torch.device("cpu") if device.type == "mps" else device  # Apple's GPUs lack float64
        given = [_tensor(argument, here) for argument in arguments]
        for first in range(0, lanes, MOST_LANES):
            lane = torch.arange(first, min(first + MOST_LANES, lanes), device=here)
            function_for(here)(*given, lane, lane >= 0)
        for parameter, original, copy in zip(translation.parameters, arguments, given, strict=True):
            if here != device and isinstance(original, torch.Tensor) and (source.functions or parameter in written):
                original.view(-1).copy_(copy[: original.numel()])

    return run


def _tensor(value: Any, device: torch.device) -> torch.Tensor:
    """Flat, and not empty, as lanes that are off read element 0."""
    if isinstance(value, torch.Tensor):
        return value.view(-1).to(device) if value.numel() else torch.zeros(1, dtype=value.dtype, device=device)
    return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None, device=device)


TARGET = Target(_compile, FORMS)
