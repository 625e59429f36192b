"""A GPU on the CPU, for tests. It needs Linux, gcc 12 or later, and Triton.

Within `virtual_gpu()`, a program that asks for `cuda` runs unchanged. Triton compiles its kernels as it would for
a real card, and the PTX is interpreted, a warp at a time. A stray or misaligned access, a race, or threads that part
ways at a barrier raise `Fault`. It says nothing about time, or about the machine code that ptxas makes.

    tensors.py, cards.py      torch's side: where tensors claim to be, and the card that torch reports
    driver.py, ptx.py         Triton's side: launching, and decoding PTX
    scheduler.c, memory.c     blocks, warps and barriers; the checks on each access
    instructions.c            what each instruction does. A missing one is named in an error, and takes a line.
"""

import os
from contextlib import ExitStack, contextmanager
from unittest import mock

from virtual_gpu import cards
from virtual_gpu.records import Compilation, Fault, Record
from virtual_gpu.tensors import DeviceTensors


@contextmanager
def virtual_gpu(arch=80, compile_only=False):
    """Gives a `Record`. With `compile_only`, kernels are compiled and loaded, but not run."""
    import triton

    from virtual_gpu.driver import Driver

    record = Record()
    with ExitStack() as stack:
        stack.enter_context(cards.cuda_card(arch))
        stack.enter_context(mock.patch.object(triton.runtime.driver, "_active", Driver(arch, record, compile_only)))
        stack.enter_context(_noting_compilations(record))
        yield stack.enter_context(_device("cuda", record))


def virtual_mps():
    """Apple's GPU, which runs only torch's own operations."""
    return _device("mps", Record())


@contextmanager
def _device(kind, record):
    with cards.accelerator(kind), DeviceTensors(kind, record):
        yield record
    if record.faults:  # even if the program caught it
        raise Fault(record.faults[0])


@contextmanager
def _noting_compilations(record):
    import triton

    def compile_and_note(*arguments, **options):
        before = sum(os.times()[:4])
        kernel = real(*arguments, **options)
        record.compilations.append(Compilation(kernel.name, kernel.metadata.shared, sum(os.times()[:4]) - before))
        return kernel

    real = triton.compile
    with mock.patch("triton.compile", compile_and_note), mock.patch("triton.compiler.compile", compile_and_note):
        yield
