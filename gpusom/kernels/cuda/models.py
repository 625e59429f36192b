"""Compile a model for a GPU: a program is one warp, whose threads are lanes that vote on their branches.

If the model prefers it, a lane is a whole warp instead: see `warps.py`.
"""

import hashlib
import linecache
from functools import cache, partial
from typing import Any
from unittest import mock

import torch
import triton
import triton.language as tl
from triton._C.libtriton import passes
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from gpusom.kernels.compiler.ir import Buffer
from gpusom.kernels.compiler.masking import Dialect, MaskedSource
from gpusom.kernels.compiler.primitives import bits_of
from gpusom.kernels.compiler.translation import Kernel, Target, Translation
from gpusom.kernels.cuda.compiler import OPTIONS
from gpusom.kernels.cuda.warps import THREADS, WarpSource

# These take most of Triton's time, and have nothing to do where a thread has one element and multiplies no matrices.
IDLE_PASSES = ("coalesce", "coalesce_async_copy", "assign_latencies", "pipeline", "optimize_dot_operands")
TEMPLATES = {
    "not": "~{0}",
    "select": "tl.where({0}, {1}, {2})",
    # Lanes that are off compute too. Where LLVM sees that one of these is undefined, it drops the masks that follow.
    "int": "tl.where(tl.abs({0}) < 2.0**63, {0}, -(2.0**63)).to(tl.int64)",
    "<<": "{0} << ({1} & 63)",
    ">>": "{0} >> ({1} & 63)",
    "quotient": "tl.where({1} == -1, -{0}, {0} // tl.where(({1} == 0) | ({1} == -1), 1, {1}))",
    "float": "{0}.to(tl.float64)",
    "shift_right": "({0}.to(tl.uint64) >> {1}.to(tl.uint64)).to(tl.int64)",
    "scaled": "tl.umulhi({0}.to(tl.uint64), {1}.to(tl.uint64)).to(tl.int64)",
    "float32": "{0}.to(tl.float32).to(tl.float64)",
    "int32": "{0}.to(tl.int32).to(tl.int64)",
    "bits_of": "{0}.to(tl.int64, bitcast=True)",
    "from_bits": "{0}.to(tl.float64, bitcast=True)",
    "square_root": "tl.sqrt({0})",
    # What a lane that is off loads is never used, so it need not be 0.
    "load_int": "tl.load({0} + {1} + {2}, {3}).to(tl.int64)",
    "load_float": "tl.load({0} + {1} + {2}, {3}).to(tl.float64)",
    "store": "tl.store({0} + {1} + {2}, {3}.to({0}.dtype.element_ty), {4})",
}
FOR_THREADS = {
    "any": "tl.max({0}.to(tl.int32), 0) > 0",
    "own_turns": "tl.where({1}, tl.minimum(tl.maximum({0}, 0), 0x7FFFFFFF), 0).to(tl.int32)",
    "most": "tl.max({0}, 0)",
    "turn": f"tl.full([{THREADS}], {{0}}, tl.int64)",
    "lane": f"tl.program_id(0).to(tl.int64) * {THREADS} + tl.arange(0, {THREADS})",
}
FOR_WARPS = {
    "any": "{0}",
    "own_turns": "tl.where({1}, {0}, 0)",
    "most": "{0}",
    "turn": "{0}.to(tl.int64)",
    "lane": "tl.program_id(0).to(tl.int64)",
}
ENTRY = """
@triton.jit
def {name}({parameters}, count):
 lane = {lane}
 lanes({arguments}, lane, lane < count)
"""


def _constant(shape: list[int], value: bool | int | float) -> str:
    if isinstance(value, float):
        return TEMPLATES["from_bits"].format(_constant(shape, bits_of(value)))
    return f"tl.full({shape}, {int(value)}, tl.{'int1' if isinstance(value, bool) else 'int64'})"


def _source_of(translation: Translation, types: dict[str, str]) -> str:
    in_warps = translation.prefers_warp
    templates = TEMPLATES | (FOR_WARPS if in_warps else FOR_THREADS)
    dialect = Dialect(templates, partial(_constant, [] if in_warps else [THREADS]), "@triton.jit\n")
    text = (WarpSource if in_warps else MaskedSource)(translation, dialect).text
    arguments = [templates["turn"].format(name) if kind == "i64" else name for name, kind in types.items()]
    return text + ENTRY.format(
        name=translation.name, parameters=", ".join(types), lane=templates["lane"], arguments=", ".join(arguments)
    )


def _compile(translation: Translation) -> Kernel:
    """With the types given outright, Triton does not compile anew for an integer's value or a tensor's alignment."""
    types = {f"p{k}": _type_of(parameter) for k, parameter in enumerate(translation.parameters)}
    text = _source_of(translation, types)
    per_warp = 1 if translation.prefers_warp else THREADS
    source = ASTSource(_defined(text)[translation.name], types | {"count": "i64"})

    @cache
    def compiled_for(device: int) -> Any:
        skipped: dict[str, Any] = {f"add_{name}": lambda *_: None for name in IDLE_PASSES}
        with mock.patch.multiple(passes.ttgpuir, **skipped):
            return triton.compile(source, options=OPTIONS | {"num_warps": 1})

    def run(arguments: list[Any], lanes: int, device: torch.device) -> None:
        with torch.cuda.device(device):
            kernel = compiled_for(triton.runtime.driver.active.get_current_device())
            kernel[-(-lanes // per_warp), 1, 1](*arguments, lanes)

    return run


def _type_of(parameter: Any) -> str:
    return mangle_type(torch.empty(0, dtype=parameter.dtype)) if isinstance(parameter, Buffer) else "i64"


def _defined(text: str) -> dict[str, Any]:
    """Triton reads a function's source back, so the text is put where Python looks for it."""
    name = f"<model {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    scope = {"__name__": __name__, "triton": triton, "tl": tl}
    exec(compile(text, name, "exec"), scope)
    return scope


TARGET = Target(_compile)
