"""Say what this machine has to run on."""

import os
import platform
import shutil
import subprocess
from importlib.metadata import version

import llvmlite.binding
import torch

from gpusom import __version__
from gpusom.kernels import devices


def description() -> dict[str, str]:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "numba", "numpy"))
    processor = llvmlite.binding.get_host_cpu_name()
    llvm = ".".join(map(str, llvmlite.binding.llvm_version_info))
    return {
        "Software": f"gpusom {__version__}, Python {platform.python_version()}, {libraries}",
        "System": platform.platform(),
        "CPU": f"{processor}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} thread(s)",
        "CPU compiler": f"LLVM {llvm}",
        **_cuda(),
    }


def _cuda() -> dict[str, str]:
    if not torch.cuda.is_available():
        return {"CUDA GPU": f"none: {devices.why_no_cuda()}"}
    card = torch.cuda.get_device_properties()
    driver = _first_line("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
    compiler = devices.why_no_triton(torch.device("cuda"))
    if compiler is None:
        compiler = f"Triton {version('triton')}, {_first_line(os.environ.get('CC', 'gcc'), '--version')}"
    return {
        "CUDA GPU": f"{card.name}, sm_{card.major}{card.minor}, {card.total_memory / 1e9:.0f} GB",
        "Driver": f"{driver}; torch is built for CUDA {torch.version.cuda}",
        "GPU compiler": compiler,
    }


def _first_line(*command: str) -> str:
    if not shutil.which(command[0]):
        return f"no {command[0]} to ask"
    return subprocess.run(command, capture_output=True, text=True).stdout.partition("\n")[0]
