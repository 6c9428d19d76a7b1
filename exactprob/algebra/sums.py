"""Long sums of products, grouped so that large factors meet only factors of their own size."""

from collections.abc import Iterable

from exactprob.algebra.elements import Element

Triple = tuple[Element, Element, Element]


def nested_sum(terms: Iterable[Triple]) -> Element:
    """The sum over i of s[i] * x[0]...x[i-1] * y[i+1]...y[n], for one or more triples (s, x, y).

    Horner's rule would take quadratic time. Merging runs of equal length, like a binary counter,
    takes nearly linear time and holds only log n partial results.
    """
    runs: list[Triple] = []
    for count, run in enumerate(terms, 1):
        for _ in range((count & -count).bit_length() - 1):
            run = _join(runs.pop(), run)
        runs.append(run)
    total = runs.pop()
    while runs:
        total = _join(runs.pop(), total)
    return total[0]


def _join(left: Triple, right: Triple) -> Triple:
    return left[0] * right[2] + left[1] * right[0], left[1] * right[1], left[2] * right[2]


def homogeneous(coefficients: Iterable[Element], x: Element, y: Element) -> Element:
    """The sum of c[i] * x^i * y^(n - i), for coefficients c[0] to c[n]."""
    return nested_sum((c, x, y) for c in coefficients)
