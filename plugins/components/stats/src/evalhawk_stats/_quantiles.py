"""Beta and Student quantiles. Importing SciPy for them would cost every run about half a second."""

from functools import lru_cache
from math import exp, lgamma, log, log1p, sqrt
from statistics import NormalDist

Z = 1.959963984540054  # the normal distribution's 97.5% quantile
TAIL = 0.025
LEVEL = 0.95


def z_critical(level: float) -> float:
    """Return the normal quantile that leaves 1 - level in the two tails together."""
    return Z if level == LEVEL else -NormalDist().inv_cdf((1 - level) / 2)


@lru_cache(maxsize=4096)
def beta_quantile(q: float, a: float, b: float) -> float:
    """Return the `q` quantile of Beta(a, b), for 0 < q < 1."""
    if a > b:
        return 1 - beta_quantile(1 - q, b, a)  # floats are finer near zero than near one
    log_beta = lgamma(a) + lgamma(b) - lgamma(a + b)
    low, high, x = 0.0, 1.0, a / (a + b)
    for _ in range(200):
        front = exp(a * log(x) + b * log1p(-x) - log_beta)
        if x < (a + 1) / (a + b + 2):
            excess = front * _continued_fraction(x, a, b) / a - q
        else:
            excess = 1 - q - front * _continued_fraction(1 - x, b, a) / b
        low, high = (low, x) if excess > 0 else (x, high)
        newton = x - excess * x * (1 - x) / front if front else -1.0
        if abs(newton - x) <= 1e-11 * x:
            return newton
        x = newton if low < newton < high else (low + high) / 2
        if not low < x < high:
            break
    return x


def _continued_fraction(x: float, a: float, b: float) -> float:
    """Evaluate the incomplete beta function's fraction (DLMF 8.17.22) by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for m in range(100_000):
        before = value
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd, even):
            lower = 1 / (1 + term * lower or 1e-300)
            upper = 1 + term / upper or 1e-300
            value *= upper * lower
        if abs(value - before) <= 1e-15 * abs(value):
            break
    return 1 / value


def t_critical(df: int, level: float = LEVEL) -> float:
    """Return Student's two-sided quantile on `df` degrees of freedom."""
    if df < 2000:
        x = beta_quantile(level, 0.5, df / 2)
        return sqrt(df * x / (1 - x))
    # The Cornish-Fisher series is the more exact of the two from here on.
    z = z_critical(level)
    first = (z**3 + z) / 4
    second = (5 * z**5 + 16 * z**3 + 3 * z) / 96
    third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + first / df + second / df**2 + third / df**3
