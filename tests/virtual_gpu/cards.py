"""Make torch report a GPU."""

import contextlib
from types import SimpleNamespace
from unittest import mock

import torch

NAME = "virtual GPU"
MEMORY = 8 << 30
SHARED_MEMORY = {75: 65_536, 80: 166_912, 86: 101_376, 90: 232_448}  # the most for one block, by architecture


class CurrentDevice(contextlib.nullcontext):
    """Stands for `torch.cuda.device`."""


def accelerator(kind):
    return mock.patch.multiple(
        torch.accelerator,
        current_accelerator=lambda check_available=False: torch.device(kind),
        device_count=lambda: 1,
    )


def cuda_card(arch):
    major, minor = divmod(arch, 10)
    properties = SimpleNamespace(
        name=NAME,
        major=major,
        minor=minor,
        total_memory=MEMORY,
        multi_processor_count=108,
        shared_memory_per_block_optin=SHARED_MEMORY[arch],
    )
    return mock.patch.multiple(
        torch.cuda,
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        device=CurrentDevice,
        empty_cache=lambda: None,
        synchronize=lambda device=None: None,
        mem_get_info=lambda device=None: (MEMORY, MEMORY),
        get_device_name=lambda device=None: NAME,
        get_device_capability=lambda device=None: (major, minor),
        get_device_properties=lambda device=None: properties,
    )
