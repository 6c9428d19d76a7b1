"""Corners of the engine, where a slip could pass for an answer."""

from fractions import Fraction

import numpy as np
import pytest

import exactprob as ep
from exactprob.linear.verified import bounds


def hops(x):
    return [(x < 3, x + 1), (x < 3, x + 2)]


def tosses(s):
    played, heads = s
    return [(played < 2, (played + 1, heads)), (played < 2, (played + 1, heads + 1))]


def test_a_value_off_the_path_of_play_is_a_formula_too():
    def moves(x):
        return {"bet": [("p", x + 1), ("1-p", x - 1)]} if 0 < x < 4 else {}

    best = ep.Decision(2, moves).maximize({4}, within=3)
    assert best.value_at(4, 3)(p="1/3") == 1
    assert best.value_at(0, 3)(p="1/3") == 0
    assert best.at(p="1/3").value_at(4, 3) == 1


@pytest.mark.parametrize("half", [0.5, Fraction(1, 2)])
def test_an_overflow_inside_a_fractional_payoff_gives_no_wrong_value(half):
    chain = ep.Chain(0, hops, vectorised=True)
    assert chain.expected(lambda x: x * half) == Fraction(27, 16)
    chances = chain.outcomes()
    exact = sum(chance * 2 ** (30 * x - 1) for x, chance in chances.items())
    if isinstance(half, Fraction):
        assert chain.expected(lambda x: 2 ** (30 * x) * half) == exact
    else:
        with pytest.raises(ep.InputError, match="may be rounded"):
            chain.expected(lambda x: 2 ** (30 * x) * half)


def test_a_goal_holds_the_states_that_equal_its_members():
    chain = ep.Chain(0, hops, vectorised=True)
    assert chain.probability({3.0}) == chain.probability({Fraction(3)}) == Fraction(5, 8)
    assert chain.probability({3.5, float("inf"), float("nan"), None, (3,)}) == 0
    assert ep.Chain((0, 0), tosses, vectorised=True).probability({(2.0, 1)}) == Fraction(1, 2)


def test_a_function_that_mixes_the_states_of_an_array_is_refused():
    chain = ep.Chain((0, 0), tosses, vectorised=True)
    assert chain.expected(lambda s: np.min(s, axis=0)) == 1
    with pytest.raises(ep.InputError, match="other states"):
        chain.expected(np.min)
    with pytest.raises(ep.InputError, match="other states"):
        chain.probability(lambda s: np.all(np.array(s) == 2))
    with pytest.raises(ep.InputError, match="other states"):
        ep.Chain(0, lambda x: [(np.all(x < 2), x + 1), (x < 3, x + 2)], vectorised=True).outcomes()


def test_the_list_of_pairs_may_depend_on_the_array():
    def step(x):
        return [(len(x) * (k < x), k) for k in range(x.max())]

    assert ep.Chain(4, step, vectorised=True).mean_duration() == Fraction(25, 12)


@pytest.mark.parametrize("first_failure", [0, 5])
def test_a_goal_that_fails_is_not_tried_on_every_known_state(first_failure):
    calls = []

    def goal(x):
        calls.append(x)
        return x >= first_failure and 1 / 0

    chain = ep.Chain(0, lambda x: [(1, x + 1)] if x < 4_000 else [])
    chain.outcomes()
    with pytest.raises(ep.InputError, match=f"at state {first_failure}:"):
        chain.probability(goal)
    assert len(calls) < 1_000


def test_a_goal_that_cannot_take_arrays_is_refused_after_other_questions_too():
    chain = ep.Chain((0, 0), tosses, vectorised=True)
    chain.outcomes()
    with pytest.raises(ep.InputError, match="gets arrays"):
        chain.probability(lambda s: s[0] == 2 and s[1] == 1)


def test_running_out_of_memory_in_a_solver_is_a_refusal(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(bounds, "enclose", exhausted)
    with pytest.raises(ep.LimitError, match="out of memory"):
        ep.Chain(0, hops, normalise=True).enclosed().mean_duration()
    with pytest.raises(ep.LimitError, match="out of memory"):
        ep.Decision(0, lambda x: {"hop": hops(x)}, normalise=True).enclosed().maximize({3}).table()


def test_a_long_payoff_from_a_table_is_no_overflow():
    prizes = np.array([0, 0, 0, 8 * 10**400, 0], object)
    assert ep.Chain(0, hops, vectorised=True).expected(lambda x: prizes[x]) == 5 * 10**400
