"""A driver for Triton that compiles and launches as the real one does, but into scheduler.c."""

import ctypes
import hashlib
import os
import re
import subprocess
from functools import cache
from pathlib import Path

import filelock
import platformdirs
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import driver as nvidia
from triton.compiler import CompiledKernel

from virtual_gpu import ptx, tensors
from virtual_gpu.cards import SHARED_MEMORY
from virtual_gpu.records import Launch

SOURCES = sorted(Path(__file__).parent.glob("*.[ch]"))
FAULTS = (None, "access out of bounds", "misaligned access", "race", "divergence")
FLAGS = ["-O2", "-ftree-vectorize", "-march=native", "-fwrapv", "-ffp-contract=off", "-fno-math-errno"]


class Buffer(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint64) for name in ("start", "stop", "element_bytes", "histories")]


class Report(ctypes.Structure):
    _fields_ = (
        ("instructions", ctypes.c_uint64),
        ("longest_warp", ctypes.c_uint64),
        ("requests", ctypes.c_uint64),
        ("sectors", ctypes.c_uint64),
        ("fault", ctypes.c_int),
        ("instruction", ctypes.c_int),
        ("block", ctypes.c_int),
        ("thread", ctypes.c_int),
    )


@cache
def library():
    """The virtual GPU, built and loaded under the name of CUDA's driver library."""
    stubs = _stubs()
    native = subprocess.check_output(["gcc", "-march=native", "-Q", "--help=target"])
    digest = hashlib.sha256(b"".join([stubs, native, *(source.read_bytes() for source in SOURCES)])).hexdigest()
    folder = platformdirs.user_cache_path("gpusom") / f"virtual-gpu-{digest[:16]}"
    path = folder / "libcuda.so.1"
    with filelock.FileLock(folder / "lock"):
        if not path.exists():
            files = [source for source in SOURCES if source.suffix == ".c"]
            linking = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1,-Bsymbolic", "-o", folder / "partial", "-lm"]
            subprocess.run(["gcc", *FLAGS, *files, "-xc", "-", *linking], input=stubs, check=True)
            (folder / "partial").rename(path)
    os.environ["TRITON_LIBCUDA_PATH"] = str(folder)
    return ctypes.CDLL(str(path))


def _stubs():
    """Every other function of CUDA that Triton links against does nothing, and succeeds."""
    text = Path(nvidia.__file__).read_text() + Path(nvidia.__file__).with_suffix(".c").read_text()
    names = {name + version for name in re.findall(r"\bcu[A-Z]\w+", text) for version in ("", "_v2", "_v3", "_v4")}
    return "".join(f"__attribute__((weak)) int {name}() {{ return 0; }}\n" for name in sorted(names)).encode()


_kernels = {}  # by Triton's hash


class Launcher(nvidia.CudaLauncher):
    def __init__(self, source, metadata):
        super().__init__(source, metadata)
        self.metadata = metadata
        self.file = f"{source.name}.ptx"

    def __call__(self, x, y, z, stream, _function, *arguments):
        if (y, z) != (1, 1):
            raise NotImplementedError("the virtual GPU runs only grids of one dimension")
        driver = triton.runtime.driver.active
        given = [tensor for tensor in tensors.within(arguments) if tensor.numel()]
        if not all(tensor.is_cuda for tensor in given):
            raise ValueError("Pointer argument cannot be accessed from Triton (cpu tensor?)")
        if driver.compile_only or x == 0:
            return
        kernel = self._kernel()
        _set_buffers(given)
        super().__call__(x, y, z, stream, ctypes.addressof(kernel.layout), *arguments)
        report = Report.in_dll(library(), "report")
        counts = report.instructions, report.longest_warp, x, report.requests, report.sectors
        driver.record.launches.append(Launch(self.metadata.name, *counts))
        if report.fault:
            place = f"{kernel.places[report.instruction]}, `{kernel.statements[report.instruction]}`"
            culprit = f"thread {report.thread} of block {report.block} of {self.metadata.name}"
            driver.record.fail(f"{FAULTS[report.fault]} at {place}, by {culprit}")

    def _kernel(self):
        if self.metadata.hash not in _kernels:
            path = triton.runtime.cache.get_cache_manager(self.metadata.hash).get_file(self.file)
            _kernels[self.metadata.hash] = ptx.Kernel(Path(path).read_text(), library())
        return _kernels[self.metadata.hash]


def _set_buffers(given):
    """Tensors that overlap become one buffer, so that an element has one history."""
    buffers = []
    with torch._C.DisableTorchFunction():
        for tensor in sorted(given, key=torch.Tensor.data_ptr):
            start = tensor.data_ptr()
            last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
            stop = start + (last + 1) * tensor.element_size()
            if buffers and start < buffers[-1].stop:
                buffers[-1].stop = max(buffers[-1].stop, stop)
                buffers[-1].element_bytes = min(buffers[-1].element_bytes, tensor.element_size())
            else:
                buffers.append(Buffer(start, stop, tensor.element_size()))
    (Buffer * 256).in_dll(library(), "buffers")[: len(buffers)] = buffers
    ctypes.c_int.in_dll(library(), "buffer_count").value = len(buffers)


class Driver(nvidia.CudaDriver):
    def __init__(self, arch, record, compile_only):
        library()
        super().__init__()
        self.arch = arch
        self.record = record
        self.compile_only = compile_only
        self.launcher_cls = Launcher
        self.get_current_device = lambda: arch  # Triton keeps its kernels apart by this number
        self.get_current_stream = lambda _: 0
        self.utils.get_device_properties = lambda arch: {"max_shared_mem": SHARED_MEMORY[arch]}
        self.utils.load_binary = lambda *_: (1, 1, 0, 0, 1024)
        CompiledKernel.__del__ = lambda _: None  # it would unload the kernel, perhaps when this driver is gone

    def get_current_target(self):
        return GPUTarget("cuda", self.arch, 32)
