import contextlib
import gc
import shutil

import pytest
import torch
from hypothesis import settings
from virtual_gpu import virtual_gpu

REAL_GPU = torch.cuda.is_available()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_report_header():
    return f"CUDA tests run on: {torch.cuda.get_device_name() if REAL_GPU else 'the virtual GPU'}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "cuda" in item.fixturenames:
            item.add_marker("cuda")


@pytest.fixture(autouse=True, scope="module")
def _spare_the_collector():
    """Compiled kernels leave millions of objects that stay, and each full collection would visit them all."""
    gc.collect()
    gc.freeze()


def pytest_unconfigure():
    gc.unfreeze()  # or Triton would report its objects as leaks


@pytest.fixture
def virtual():
    """The function that makes a virtual GPU, for what only that can show."""
    if REAL_GPU:
        pytest.skip("the virtual GPU cannot share a process with a real one")
    pytest.importorskip("triton")
    if not shutil.which("gcc"):
        pytest.skip("the virtual GPU needs gcc")
    return virtual_gpu


@pytest.fixture
def cuda(request):
    """A real GPU if there is one, and else the virtual one."""
    with contextlib.nullcontext() if REAL_GPU else request.getfixturevalue("virtual")():
        yield


@pytest.fixture(params=["numba", "torch", pytest.param("triton", marks=pytest.mark.cuda)])
def on(request):
    """Each engine, as settings."""
    if request.param == "triton":
        request.getfixturevalue("cuda")
    return {"engine": request.param, "device": "cuda" if request.param == "triton" else "cpu"}


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
