"""Each of the virtual GPU's checks can fail, and passes the mended kernel."""

import numpy as np
import pytest
import torch
from virtual_gpu import Fault, virtual_mps

triton = pytest.importorskip("triton")
tl = triton.language


@triton.jit
def copy(source, target, count, MASK_LOAD: tl.constexpr, MASK_STORE: tl.constexpr):
    k = tl.arange(0, 32)
    values = tl.load(source + k, k < (count if MASK_LOAD else 32))
    tl.store(target + k, values, k < (count if MASK_STORE else 32))


@triton.jit
def read_shifted(source, target, shift):
    tl.store(target, tl.load((source.to(tl.int64) + shift).to(tl.pointer_type(tl.float32))))


@triton.jit
def reverse(values, BARRIER: tl.constexpr):
    k = tl.arange(0, 64)
    old = tl.load(values + 63 - k)
    if BARRIER:
        tl.debug_barrier()
    tl.store(values + k, old)


@triton.jit
def count_blocks(counter, ATOMIC: tl.constexpr):
    if ATOMIC:
        tl.atomic_add(counter, 1)
    else:
        tl.store(counter, 1)


@triton.jit
def meet(out, threads):
    """Triton's own branches never split a block, so the thread's number is smuggled in as a scalar."""
    thread = tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], tl.int32, is_pure=True, pack=1)
    if thread < threads:
        tl.debug_barrier()
        tl.store(out, 1)


@triton.jit
def product(a, b, out):
    k = tl.arange(0, 32)
    cell = k[:, None] * 32 + k[None, :]
    tl.store(out + cell, tl.dot(tl.load(a + cell), tl.load(b + cell)))


def zeros(count, dtype=torch.float32):
    return torch.zeros(count, dtype=dtype, device="cuda")


@pytest.mark.parametrize("masks", [(False, True), (True, False)], ids=["load", "store"])
def test_a_stray_access_is_found_with_its_line(virtual, masks):
    with virtual():
        target = zeros(20)
        copy[(1,)](zeros(20) + 7, target, 20, True, True)
        assert target.tolist() == [7] * 20
    line = copy.fn.__code__.co_firstlineno + (4 if masks[0] else 3)
    with pytest.raises(Fault, match=f"out of bounds at .*test_virtual_gpu.py:{line}"), virtual():
        copy[(1,)](zeros(40)[:20], zeros(40)[:20], 20, *masks)


def test_a_misaligned_access_is_found(virtual):
    with virtual():
        read_shifted[(1,)](zeros(4), zeros(1), 4)
    with pytest.raises(Fault, match="misaligned"), virtual():
        read_shifted[(1,)](zeros(4), zeros(1), 2)


def test_a_race_between_threads_is_found(virtual):
    with virtual():
        values = torch.arange(64, device="cuda")
        reverse[(1,)](values, True, num_warps=2)
        assert values.tolist() == list(range(64))[::-1]
    with pytest.raises(Fault, match="race"), virtual():
        reverse[(1,)](zeros(64), False, num_warps=2)


def test_a_race_between_blocks_is_found(virtual):
    with virtual():
        counter = zeros(1, torch.int32)
        count_blocks[(5,)](counter, True)
        assert counter.item() == 5
    with pytest.raises(Fault, match=r"race.*block 3"), virtual():
        count_blocks[(5,)](zeros(1, torch.int32), False)


@pytest.mark.parametrize("threads", [7, 32], ids=["within a warp", "between warps"])
def test_divergence_at_a_barrier_is_found(virtual, threads):
    with virtual():
        meet[(1,)](zeros(1), 64, num_warps=2)
    with pytest.raises(Fault, match="divergence"), virtual():
        meet[(1,)](zeros(1), threads, num_warps=2)


def test_a_fault_counts_even_if_the_program_catches_it(virtual):
    with pytest.raises(Fault, match="misaligned"), virtual(), pytest.raises(Fault):
        read_shifted[(1,)](zeros(4), zeros(1), 2)


def test_tensor_cores_multiply_matrices(virtual):
    a, b = torch.randint(-9, 9, (2, 32, 32), generator=torch.Generator().manual_seed(0)).half()
    with virtual():
        out = zeros((32, 32))
        assert "mma.sync" in product[(1,)](a.cuda(), b.cuda(), out).asm["ptx"]
        assert torch.equal(out.cpu(), a.float() @ b.float())


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: zeros(3) + torch.zeros(3), "same device"),
        (lambda: torch.zeros(3)[zeros(1, torch.int64)], "same device"),
        (lambda: np.asarray(zeros(3)), "to numpy"),
        (lambda: zeros(3, torch.int64) @ zeros(3, torch.int64), "integers"),
        (lambda: zeros(3).cumsum(0), "no fixed order"),
        (lambda: copy[(1,)](torch.zeros(32), zeros(32), 32, True, True), "cpu tensor"),
    ],
)
def test_tensors_are_as_strict_as_on_a_gpu(virtual, slip, message):
    with pytest.raises(Exception, match=message), virtual():
        slip()


def test_apples_gpu_has_no_float64():
    with pytest.raises(TypeError, match="float64"), virtual_mps():
        torch.zeros(3, device="mps").double()
