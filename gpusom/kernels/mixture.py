"""What the engines' expectation steps share, so that they give a GTM the same bits.

Responsibilities are float32. Sample k is summed into float32 lane k % LANES, and after every CHUNK samples the lanes
are added to a float64 sum, in order.
"""

import math

import torch

LANES = 8
CHUNK = 64 * LANES
LOWEST_POWER = -60  # 2^x stays there, so that no product is denormal
LN_2 = math.log(2)
SERIES = (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0)  # of e^x, highest power first


def slope_of(precision: torch.Tensor) -> torch.Tensor:
    """Float32: a Gaussian is 2^(-slope * distance²)."""
    return (precision / 2 / LN_2).float()


def add_lanes(sums: torch.Tensor, lanes: torch.Tensor) -> None:
    """Add lanes [map, chunk, lane, node, feature + 1] to sums [map, node, feature + 1]."""
    chunks = sum(lane.double() for lane in lanes.to(sums.device).unbind(2))
    for chunk in torch.as_tensor(chunks).unbind(1):
        sums += chunk


def evidence_of(least: torch.Tensor, total: torch.Tensor, precision: torch.Tensor) -> torch.Tensor:
    """[map], from each sample's least squared distance and its sum of Gaussians relative to that one."""
    return (total.double().log() - least.double() * precision[:, None] / 2).sum(1)
