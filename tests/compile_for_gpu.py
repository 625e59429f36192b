"""Take every Triton kernel through its real launch path, but compile it for an H100 and do not run it.

A game takes up to a minute to compile. So only the paper's goes all the way to machine code, and the others
stop once Triton has parsed and typed them, unless GPUSOM_COMPILE_ALL=1.
"""

import os

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import gpusom
from gpusom.games import waves
from gpusom.games.rules import RULES
from gpusom.kernels import engine
from gpusom.kernels.cuda import compiler, filtering
from gpusom.measures import agreement


class NoDevice:
    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


class CompileOnly:
    def __init__(self, program):
        self.program = program

    def __getitem__(self, grid):
        return self.compile

    def compile(self, *arguments, **options):
        name = dict(self.program.swaps).get("BODY", self.program.entry).__name__
        try:
            kernel = linked(self.program).warmup(*arguments, grid=(1,), **options)
        except Typed:
            print(f"typed:{name}")
        else:
            assert kernel.asm["cubin"] and "sm_90" in kernel.asm["ptx"]
            print(name)


class Typed(Exception):
    pass


def only_type(*arguments, **options):
    assert make_ir(*arguments, **options).verify()
    raise Typed


def on_both(name):
    """Compile for the GPU, and let Numba give the answer that the caller goes on with."""
    real = getattr(engine.Engine, name)

    def call(self, *arguments, **options):
        if getattr(arguments[0], "entry", None) is not agreement._one_by_one:  # only a CPU is ever given that
            real(engine.Engine("triton", torch.device("cpu")), *arguments, **options)
        return real(self, *arguments, **options)

    setattr(engine.Engine, name, call)


make_ir = ASTSource.make_ir
triton.runtime.driver.set_active(NoDevice())
linked, compiler.compiled = compiler.compiled, CompileOnly
for method in ("launch", "train", "search"):
    on_both(method)

base = gpusom.Experiment().replace({"device": "cpu", "map.steps": 10, "games": 10})
gpusom.run(base.replace({"stimuli": "uniform"}))
for rows, features, neighbourhood in [(5, 2, "bubble"), (32, 16, "gaussian"), (50, 128, "bubble")]:
    data = torch.rand(9, features)
    data[0, 0] = torch.nan
    gpusom.SOM(rows, rows, steps=3, neighbourhood=neighbourhood, device="cpu").fit(data).topographic_error(data)
filtering.pays = lambda *_: True
for features in (16, 256):
    gpusom.bmu(torch.rand(300, features), torch.rand(9, features))

if os.environ.get("GPUSOM_COMPILE_ALL") != "1":
    ASTSource.make_ir = only_type
base = base.replace({"population.network": "ring"})
for rule in RULES:
    gpusom.run(base.replace({"game.rule": rule}))
# Triton turns an argument that equals 1 into a constant, which takes other paths through it.
ones = {"map.rows": 1, "map.cols": 1, "map.steps": 1, "stimuli.topics": 1, "repetitions": 1, "games": 100}
waves.lanes_for = lambda *_: 2
gpusom.run(base.replace(ones | {"game.rule": "minimal", "population.network": "complete", "population.size": 100}))
