import pytest

import exactprob as ep
from exactprob.errors import ExactProbWarning

ROWS = [[0, 1, 0], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    "chain", [ep.Chain.from_matrix(ROWS, 0), ep.Chain.from_edges([(0, 1, 1), (2, 0, 1)], 0)]
)
def test_each_says_how_to_get_the_rows_that_it_leaves_out(chain, recwarn):
    with pytest.warns(ExactProbWarning, match=r"cannot reach \[2\].*each\(states\)"):
        assert chain.each().mean_duration() == {0: 1, 1: 0}
    assert chain.each(range(3)).mean_duration() == {0: 1, 1: 0, 2: 2}
    assert ep.Chain.from_matrix(ROWS, 2).each().probability({0}) == {0: 1, 1: 0, 2: 1}
    assert not recwarn
