"""The chart of a check."""

import io
import random
from fractions import Fraction

import pytest

from exactprob.checking.plotting import Point, chart
from exactprob.output import charts

NAMES = ["n", "p", "a"]
TINY = Fraction(1, 10**16)


def points(error):
    generator, found = random.Random(1), []
    for _ in range(300):
        n, p = int(10 ** generator.uniform(0, 9)) - 1, Fraction(generator.randint(0, 1000), 1000)
        a = tuple(generator.randint(1, 100) for _ in range(generator.randint(1, 9)))
        size = error(n, p, a)
        noisy = None if size is None else size * generator.randint(1, 3)
        found.append(Point((n, p, a), noisy, noisy is None or noisy > 1e-9))
    return found


@pytest.mark.parametrize(
    ("error", "label"),
    [
        (lambda n, p, a: n * TINY, "n"),
        (lambda n, p, a: TINY / (abs(p - Fraction(1, 2)) + Fraction(1, 1000)) ** 4, "p"),
        (lambda n, p, a: 2 ** sum(a) * TINY, "sum of a"),
        (lambda n, p, a: 10 ** len(a) * TINY, "length of a"),
        (lambda n, p, a: None if max(a) > 95 else TINY, "largest of a"),
    ],
)
def test_the_parameter_that_explains_the_error_is_chosen(error, label):
    drawn = chart(points(error), NAMES, "relative", "")
    assert (drawn.x_label, drawn.log_x) == (label, label == "n")
    assert drawn.y_label.startswith("relative error")
    assert sum(len(series.points) for series in drawn.series) == 300


def test_crashes_have_a_row_above_the_errors():
    found = points(lambda n, p, a: None if n > 10**8 else n * TINY)
    figure = charts.draw(chart(found, NAMES, "ulp", ""), None, False)
    figure.savefig(io.BytesIO())
    passed, failed, crashed = (
        line.get_transform().transform(line.get_xydata()) for line in figure.axes[0].lines
    )
    assert len(crashed) == sum(point.error is None for point in found)
    assert all(figure.axes[0].bbox.contains(*place) for place in [*passed, *failed, *crashed])
    assert crashed[:, 1].min() > failed[:, 1].max() > passed[:, 1].max()


@pytest.mark.parametrize(
    "found",
    [
        [],
        [Point((), Fraction(0), False)],
        [Point(("text",), None, True)],
        [Point((10**n,), None, True) for n in range(9)],
        [Point(((),), TINY, False), Point(((1, 2),), TINY, False)],
        [Point((n * 10 ** abs(n),), Fraction(10) ** n, n > 0) for n in range(-400, 401, 50)],
    ],
)
def test_odd_points_are_drawn(found, tmp_path):
    charts.draw(chart(found, ["x"], "absolute", ""), tmp_path / "errors.png", False)
