"""What the virtual GPU can say of training large maps online: counts for one step, and no time.

Run: PYTHONPATH=tests python benchmarks/cuda_maps.py [ROWSxCOLSxFEATURESxMAPS ...]
"""

import sys

import torch
from virtual_gpu import virtual_gpu

import gpusom

SHAPES = ["50x50x128x1", "100x100x32x1", "40x40x24x1", "20x20x64x4"]
STEPS = 8


def launches(shape: str, steps: int) -> list:
    rows, cols, features, maps = map(int, shape.split("x"))
    data = torch.rand(20, features, generator=torch.Generator().manual_seed(0))
    with virtual_gpu() as record:
        gpusom.SOM(rows, cols, maps=maps, steps=steps, device="cuda").fit(data)
    return [launch for launch in record.launches if launch.kernel.startswith("_in_")]


def per_step(few: list, more: list, count: str) -> float:
    """What each further step adds."""
    return (sum(getattr(each, count) for each in more) - sum(getattr(each, count) for each in few)) / STEPS


if __name__ == "__main__":
    print("shape         programs  launches  instructions  of one warp    sectors  sectors a request")
    for shape in sys.argv[1:] or SHAPES:
        few = launches(shape, 1)
        more = launches(shape, 1 + STEPS)
        sectors = per_step(few, more, "sectors")
        print(
            f"{shape:14}{more[-1].programs:8}{(len(more) - len(few)) / STEPS:10.0f}"
            f"{per_step(few, more, 'instructions'):14,.0f}{per_step(few, more, 'longest_warp'):13,.0f}"
            f"{sectors:11,.0f}{sectors / per_step(few, more, 'requests'):19.1f}",
            flush=True,
        )
