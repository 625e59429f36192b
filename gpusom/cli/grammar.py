"""Where Hydra's grammar needs help: decimal fractions, and one interpolation within another."""

import math
import random
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from hydra.core.override_parser.types import Override, Quote, QuotedString, RangeSweep, Transformer

from gpusom.errors import GpusomError
from gpusom.settings.plan import check_size


def values_of(override: Override) -> Iterator[Any]:
    """The values that a sweep names. Hydra's own `range(0,0.5,0.05)` would give 0.15000000000000002."""
    sweep = override.value()
    if not isinstance(sweep, RangeSweep) or all(isinstance(n, int) for n in (sweep.start, sweep.stop, sweep.step)):
        return map(_plain, override.sweep_iterator(Transformer.identity))
    if sweep.step == 0 or not all(map(math.isfinite, (sweep.start, sweep.stop, sweep.step))):  # type: ignore[arg-type]
        raise GpusomError(f"{override.input_line}: a range needs finite numbers, and a step other than 0")
    start, stop, step = map(_as_typed, (sweep.start, sweep.stop, sweep.step))
    count = math.ceil((stop - start) / step)
    check_size(count)
    values = [float(start + k * step) for k in range(count)]
    return iter(random.sample(values, len(values)) if sweep.shuffle else values)


def product(*numbers: Any) -> int | float:
    """The resolver of `${product:A,B}`."""
    if not all(isinstance(number, int | float) for number in numbers):
        raise GpusomError(f"product multiplies numbers, not {list(numbers)}")
    if all(isinstance(number, int) for number in numbers):
        return math.prod(numbers)
    return float(math.prod(Decimal(repr(number)) for number in numbers))


def quote_nested(argument: str) -> str:
    """Hydra parses `games=${product:2,${n}}` only with quotes around the value, which a shell has taken off."""
    key, equals, value = argument.partition("=")
    if not re.search(r"\$\{[^}]*\$\{", value) or value.startswith(("'", '"', "[", "{")):
        return argument
    choices = [""]
    depth = 0
    for character in value:
        depth += (character == "{") - (character == "}")
        if character == "," and depth == 0:
            choices.append("")
        else:
            choices[-1] += character
    quoted = (QuotedString(choice, Quote.single).with_quotes() if "${" in choice else choice for choice in choices)
    return key + equals + ",".join(quoted)


def _as_typed(number: Any) -> Decimal:
    """To 15 digits, as `sort` finds the ends of a reversed range by adding floats."""
    return Decimal(f"{number:.15g}")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    return value.text if isinstance(value, QuotedString) else value
