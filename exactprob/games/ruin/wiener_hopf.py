"""The first time T that a walk falls below 0, from the roots of its characteristic polynomial.

The walk falls by `down` with chance p, and else rises by `up`; the two are coprime. For s < 1 the
polynomial F = s (q X^(down + up) + p) - X^down has `down` roots in the unit disc, by Rouché's
theorem. Let R be their monic product. For each such root z, s^t z^S(t) is a bounded martingale, so
the coefficient of X^k in X^(start + down) mod R is E[s^T; S(T) = k - down]. Now let s tend to 1.
The only root on the circle is then 1, and it belongs to R if the walk drifts down.

R is rational if no irreducible factor of F has roots on both sides of the circle, and all the work
is then exact. Otherwise the same steps run in Arb's balls.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from flint import acb_poly, arb, arb_mat, arb_poly, fmpq, fmpq_mat, fmpq_poly

from exactprob import limits
from exactprob.algebra.rings import Scalar
from exactprob.numbers.balls import ball_precision
from exactprob.numbers.enclosure import Enclosure

# FLINT's polynomials of fractions and of balls have the same methods, but no common type.
_Polynomial: TypeAlias = Any
_Number: TypeAlias = Any

JOB = "this game of ruin"
_PROVED_BITS = 200
# Isolating the roots of a trinomial of degree n takes about this times n^3.
_ROOT_SECONDS = 1e-7


class Walk(NamedTuple):
    start: int
    down: int
    up: int
    p: Scalar

    @property
    def fall(self) -> Scalar:
        """The mean loss of a step."""
        return self.p * self.down - (1 - self.p) * self.up

    @property
    def step_variance(self) -> Scalar:
        return self.p * (1 - self.p) * (self.down + self.up) ** 2


def ruin_chance(walk: Walk, inner: _Polynomial) -> _Number:
    return sum(_power(walk.start + walk.down, inner).coeffs())


def mean(walk: Walk, inner: _Polynomial) -> _Number:
    """By Wald's identity, for a walk that drifts down."""
    return _loss_moment(walk, _power(walk.start + walk.down, inner), 1) / walk.fall


def variance(walk: Walk, inner: _Polynomial) -> _Number:
    """With L the loss at the end, Wald's second identity is E[(L - fall T)^2] = step_variance E[T].

    Differentiating X^n = Q R + r in s gives r' = -Q R' mod R, whose coefficients are E[T; S(T)].
    """
    quotient, ends = divmod(_power(walk.start + walk.down, inner * inner), inner)
    timed_ends = -quotient * _slope(walk, inner) % inner
    steps = _loss_moment(walk, ends, 1) / walk.fall
    scaled_square = (
        walk.step_variance * steps
        - _loss_moment(walk, ends, 2)
        + 2 * walk.fall * _loss_moment(walk, timed_ends, 1)
    )
    return scaled_square / walk.fall**2 - steps * steps


def _loss_moment(walk: Walk, ends: _Polynomial, order: int) -> _Number:
    return sum(x * (walk.start + walk.down - k) ** order for k, x in enumerate(ends.coeffs()))


def _slope(walk: Walk, inner: _Polynomial) -> _Polynomial:
    """dR/ds at 1. Differentiating F = R W in s and in X gives dR/ds dF/dX = X^down dR/dX mod R."""
    x, size = type(inner)([0, 1]), walk.down
    # dF/dX and the right side are both divided by X^(down - 1).
    row = _power(walk.up, inner) * ((1 - walk.p) * (walk.down + walk.up)) - walk.down
    rows = []
    for _ in range(size):
        rows.append([row[k] for k in range(size)])
        row = row * x % inner
    right = x * inner.derivative() % inner
    matrix: Any = fmpq_mat if isinstance(inner, fmpq_poly) else arb_mat
    solved = matrix(rows).transpose().solve(matrix([[right[k]] for k in range(size)]))
    return type(inner)(solved.entries())


def _power(n: int, modulus: _Polynomial) -> _Polynomial:
    x, power = type(modulus)([0, 1]), type(modulus)([1])
    for bit in f"{n:b}":
        power = (power * power * x if bit == "1" else power * power) % modulus
    return power


def solve(walk: Walk, quantity: Callable[[Walk, _Polynomial], _Number]) -> fmpq | Enclosure:
    """For a number p strictly between 0 and 1, at which the walk has a drift."""
    limits.require("work", limits.size(walk.down + walk.up) ** 3 * _ROOT_SECONDS, JOB)
    bits = 2 * _PROVED_BITS
    while True:
        with ball_precision(bits):
            inner = _inner_factor(walk)
            if isinstance(inner, fmpq_poly):
                height = (inner.numer().height_bits() + inner.denom().bit_length()) / 2
                limits.require_size(JOB, limits.size(walk.start) * height)
                return fmpq(quantity(walk, inner))
            try:
                ball = None if inner is None else quantity(walk, inner)
            except ZeroDivisionError:  # The balls were too wide to solve with.
                ball = None
            # A chance near 1 must leave digits for its complement.
            if ball is not None and _is_tight(ball) and (ball > 1 or _is_tight(1 - ball)):
                return Enclosure(_fraction(ball.lower()), _fraction(ball.upper()))
        bits *= 2
        limits.require("work", limits.size(bits * (walk.down + walk.up)) * 1e-5, JOB)


def _inner_factor(walk: Walk) -> _Polynomial | None:
    """R at s = 1, or None if this precision cannot place each root."""
    p, x = walk.p, fmpq_poly([0, 1])
    assert isinstance(p, fmpq)
    rest = ((1 - p) * x ** (walk.down + walk.up) - x**walk.down + p) // (x - 1)
    inner = x - 1 if p * walk.down > (1 - p) * walk.up else fmpq_poly([1])
    loose = []
    for factor, _ in rest.factor()[1]:  # Only a walk with no drift has a double root.
        counted: list[Any] = factor.numer().complex_roots()
        roots = [root for root, _ in counted]
        if not all(abs(root) < 1 or abs(root) > 1 for root in roots):
            return None
        inside = [root for root in roots if abs(root) < 1]
        if len(inside) == len(roots):
            inner *= factor / factor[factor.degree()]
        else:
            loose += inside
    if not loose:
        return inner
    return arb_poly([c.real for c in acb_poly.from_roots(loose).coeffs()]) * arb_poly(inner)


def _is_tight(ball: arb) -> bool:
    return bool(ball.rel_accuracy_bits() >= _PROVED_BITS)


def _fraction(point: arb) -> fmpq:
    mantissa, exponent = point.man_exp()
    limits.require_size(JOB, limits.size(abs(int(exponent))))
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
