"""Fit a lane function to a rule and to a batch's settings, so that it pays only for what they use."""

from dataclasses import replace
from functools import cache

from gpusom.agents.lexicon.rows import lead
from gpusom.games.rule import Rule
from gpusom.games.world import Knob, fixed_setting, setting
from gpusom.kernels.lattice import nearby
from gpusom.kernels.link import Function, Program
from gpusom.maps.training import lattice_of
from gpusom.settings import Experiment


@cache
def knobs_of(rule: Rule, entry: Function) -> list[Knob]:
    """Those that it reads, in the order of their columns."""
    program = rule.program(entry)
    used = (value for function in program.functions() for value in program.uses(function).values())
    return list(dict.fromkeys(value for value in used if isinstance(value, Knob)))


def values_of(rule: Rule, entry: Function, point: Experiment) -> list[int]:
    return [int(knob.read(point)) for knob in knobs_of(rule, entry)]


@cache
def defaults_of(rule: Rule, entry: Function) -> tuple[list[int], int]:
    """The knobs' values, and the number of nearby nodes."""
    point = rule.resolve(Experiment())
    return values_of(rule, entry, point), nearby(lattice_of(point.map), point.game.radius).shape[1]


@cache
def program_for(rule: Rule, entry: Function, options: bool, default: bool, far: bool) -> Program:
    """Each knob is replaced by its column or, in a program for the `default` settings, by its value."""
    program, knobs, (values, width) = rule.program(entry), knobs_of(rule, entry), defaults_of(rule, entry)
    flags = ("OPTIONS", options), ("LEADS", lead in program.functions()), ("FORESIGHT", far)
    fixed = (*zip(knobs, values, strict=True), (setting, fixed_setting), ("FIXED_WIDTH", width))
    columns = ((knob, k) for k, knob in enumerate(knobs))
    return replace(program, swaps=(*program.swaps, *flags, *(fixed if default else columns)))
