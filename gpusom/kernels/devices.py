"""What this machine's devices can run, and which of them would finish a job sooner."""

import importlib.util
import os
import shutil
import sysconfig
from pathlib import Path
from typing import NamedTuple

import torch

from gpusom.errors import GpusomError

# Rough rates of work, in games of the paper's rule. They only choose a device, and so change no result.
CPU_THREAD_RATE = 2e7
MULTIPROCESSOR_RATE = 1e7
GPU_THREAD_RATE = 5e4
GPU_START_SECONDS = 10  # importing Triton, making a context and compiling


class Workload(NamedTuple):
    """In games of the paper's rule that would take as long."""

    total: float = 0
    serial: float = 0  # the part that one GPU thread would have to do step after step


def check_present(device: str) -> torch.device:
    present = ["cpu"]
    if device != "cpu" and (other := torch.accelerator.current_accelerator(check_available=True)):
        present += [other.type, *(f"{other.type}:{k}" for k in range(torch.accelerator.device_count()))]
    if device in present:
        return torch.device(device)
    cause = f" ({why_no_cuda()})" if device.startswith("cuda") and "cuda" not in present else ""
    raise GpusomError(f"device={device} is not available here: use auto, {' or '.join(present)}{cause}")


def why_no_cuda() -> str:
    if torch.version.cuda is None:
        return f"torch {torch.__version__} was built without CUDA; the README says how to install another"
    return (
        f"torch finds no GPU with a driver for CUDA {torch.version.cuda}; "
        "if there is one, update the driver, or install a torch for an older CUDA as the README says"
    )


def why_no_triton(device: torch.device) -> str | None:
    """What keeps Triton from running on this CUDA device, with the remedy."""
    if importlib.util.find_spec("triton") is None:
        return "Triton is not installed; torch's CUDA builds for Linux bring it"
    if not any(map(shutil.which, [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"])):
        return "Triton finds no C compiler; install gcc, or name one in CC"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Triton needs Python's C headers; install python3-dev"
    if torch.version.hip or torch.cuda.get_device_capability(device) < (7, 5):
        return "gpusom's Triton kernels need an NVIDIA card from Turing on"
    return None


def has_fast_gpu() -> bool:
    return torch.cuda.is_available() and why_no_triton(torch.device("cuda")) is None


def gpu_is_sooner(workload: Workload) -> bool:
    cpu_seconds = workload.total / (CPU_THREAD_RATE * torch.get_num_threads())
    if cpu_seconds <= GPU_START_SECONDS or not has_fast_gpu():  # in this order, as asking starts the driver
        return False
    multiprocessors = torch.cuda.get_device_properties().multi_processor_count
    gpu_seconds = max(workload.total / (MULTIPROCESSOR_RATE * multiprocessors), workload.serial / GPU_THREAD_RATE)
    return GPU_START_SECONDS + gpu_seconds < cpu_seconds


def widen(x: torch.Tensor) -> torch.Tensor:
    """As float64, which Apple's GPUs lack: from there it comes to the CPU."""
    return (x.cpu() if x.is_mps else x).double()
