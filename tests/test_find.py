"""A CPU's vector search of a row gives what the plain loop gives."""

import itertools

import pytest
import torch
from small_models import launched

from gpusom.kernels.compiler.primitives import find
from gpusom.kernels.engine import choose_engine


def search(arrays, lane):
    questions, pairs = arrays
    questions[lane, 3] = find(pairs, questions[lane, 0], questions[lane, 1], questions[lane, 2])


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_find_gives_the_first_place_within_the_stretch(dtype):
    firsts = [k * 7 % 23 for k in range(40)]  # with repeats, and with a 0, which is what absent lanes hold
    pairs = torch.tensor([firsts, range(40)], dtype=dtype).T.contiguous()
    values = [*range(-1, 25), 2**32 + 7, -(2**32)]
    cases = list(itertools.product((0, 1, 5), range(36), values))
    questions = torch.tensor([[*case, -1] for case in cases])

    answers, _ = launched(choose_engine("cpu", "numba"), search, questions, pairs)

    expected = [[*firsts[start : start + count], value].index(value) for start, count, value in cases]
    assert answers[:, 3].tolist() == expected
