"""`math`'s functions for models. Libraries differ in their last bit; these are the same on every engine.

Each is within a unit or two of the last place.
"""

import math

from gpusom.kernels.compiler.arithmetic import floor
from gpusom.kernels.compiler.primitives import bits_of, from_bits

LN_2 = 0.6931471805599453
LN_2_HIGH = from_bits(bits_of(LN_2) >> 32 << 32)  # short, so that its multiples are exact
LN_2_LOW = LN_2 - LN_2_HIGH + 2.3190468138462996e-17  # the rest, with what a float64 of ln 2 leaves out
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, 1, -1))
ATANH_SERIES = tuple(2 / power for power in range(23, 1, -2))
HIGHEST_EXPONENT = 709.782712893384
SINE_SERIES = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(19, 1, -2))
COSINE_SERIES = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(18, 1, -2))
# π/2 is their sum. All but the last have 32 bits, so that their multiples are exact.
HALF_PI_PARTS = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32)
WIDEST_ANGLE = 1e6
BIAS = 1023
MANTISSA_BITS = 52


def exp(x: float) -> float:
    """e^x = 2^k e^r, with r within ±ln(2) / 2."""
    assert not HIGHEST_EXPONENT < x < math.inf, "math.exp overflows"
    if not x <= HIGHEST_EXPONENT:
        return x * math.inf
    if x < -746:
        return 0.0
    k = floor(x / LN_2 + 0.5)
    r = x - k * LN_2_HIGH - k * LN_2_LOW
    series = 0.0
    for coefficient in EXP_SERIES:
        series = series * r + coefficient
    half = k >> 1  # in two steps, as 2^k itself may be out of range
    return (1 + (r + r * r * series)) * _power_of_two(half) * _power_of_two(k - half)


def log(x: float) -> float:
    """ln(2^k m) = k ln 2 + 2 atanh(s), with m within a factor √2 of 1 and s = (m - 1) / (m + 1)."""
    assert not x <= 0, "math.log of a number that is not positive"
    if not 0 < x < math.inf:
        return -math.inf if x == 0 else math.nan if x < 0 else x + 0.0
    shift = 54 if x < 1e-300 else 0  # so that it is not denormal
    bits = bits_of(x * _power_of_two(shift))
    k = (bits - bits_of(0.7071067811865476)) >> MANTISSA_BITS
    excess = from_bits(bits - (k << MANTISSA_BITS)) - 1
    s = excess / (2 + excess)
    series = 0.0
    for coefficient in ATANH_SERIES:
        series = (series + coefficient) * (s * s)
    k -= shift
    return k * LN_2_HIGH + (excess - (s * (excess - series) - k * LN_2_LOW))


def log2(x: float) -> float:
    """Exact for powers of two."""
    rough = log(x) / LN_2
    if not 1e-300 < x < 1e300:
        return rough
    k = floor(rough + 0.5)
    return k + log(x * _power_of_two(-k)) / LN_2


def sin(x: float) -> float:
    return _sine(x, 0)


def cos(x: float) -> float:
    return _sine(x, 1)


def _sine(x: float, quarter_turns: int) -> float:
    """Of x and so many right angles, from the series for an angle within ±π/4."""
    assert abs(x) <= WIDEST_ANGLE, "math.sin and math.cos need an angle within ±1,000,000"
    k = floor(x / (math.pi / 2) + 0.5)
    r = float(x)
    for part in HALF_PI_PARTS:
        r -= k * part
    k += quarter_turns
    series = 0.0
    for of_sine, of_cosine in zip(SINE_SERIES, COSINE_SERIES):  # noqa: B905 (a model's zip takes no keyword)
        series = (series + (of_cosine if k & 1 else of_sine)) * (r * r)
    value = 1 + series if k & 1 else r + r * series
    return -value if k & 2 else value


def _power_of_two(k: int) -> float:
    return from_bits((k + BIAS) << MANTISSA_BITS)


OF_MATH = exp, log, log2, sin, cos
