import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_every_triton_kernel_compiles_for_sm_90():
    pytest.importorskip("triton")
    script, environment = Path(__file__).with_name("compile_for_gpu.py"), os.environ | {"TRITON_INTERPRET": "0"}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "play_wave" in done.stdout
    assert {
        "fill",
        "play_stretch",
        "poll",
        "_in_registers",
        "_in_memory",
        "_narrow",
        "_wide",
        "_filter",
    } <= set(done.stdout.split())
