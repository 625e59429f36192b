"""Run a module or a script on the virtual GPU: PYTHONPATH=tests python -m virtual_gpu -m gpusom run device=cuda"""

import runpy
import sys

from virtual_gpu import virtual_gpu

with virtual_gpu() as record:
    try:
        if sys.argv[1] == "-m":
            del sys.argv[:2]
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            del sys.argv[0]
            runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        print(f"Virtual GPU: {record}", file=sys.stderr)
