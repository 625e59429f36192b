import os

import pytest
import torch
from hypothesis import settings

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["numba", "torch", "triton"])
def on(request):
    """Each engine, as settings. Triton runs on a GPU if there is one, and else under its interpreter."""
    if request.param == "triton":
        pytest.importorskip("triton")
    on_gpu = request.param == "triton" and torch.cuda.is_available()
    return {"engine": request.param, "device": "cuda" if on_gpu else "cpu"}


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
