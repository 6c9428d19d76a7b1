import pickle
from fractions import Fraction as F
from types import SimpleNamespace

import pytest

import exactprob as ep

gymnasium = pytest.importorskip("gymnasium")


def made(name, **options):
    """The latest version, as old ones are withdrawn."""
    latest = max(key for key in gymnasium.registry if key.startswith(f"{name}-v"))
    return gymnasium.make(latest, **options)


def test_frozen_lake():
    game = ep.Decision.from_gym(made("FrozenLake"))
    assert game.maximize().value == game.maximize({15}).value == F(14, 17)
    assert ep.decimal(game.maximize(within=100).value, 5) == "0.74419"


def test_cliff_walking_ends_although_its_goal_has_moves():
    env = made("CliffWalking")
    assert pickle.loads(pickle.dumps(ep.Decision.from_gym(env.unwrapped))).maximize().value == -13
    assert ep.Decision.from_gym(env, start=35).maximize().value == -1


def test_taxi_over_its_starts():
    best = ep.Decision.from_gym(made("Taxi")).maximize()
    assert best.value == best.chain().total().mean == F(793, 100)


def test_a_state_in_which_play_may_end_or_go_on():
    env = SimpleNamespace(P=[[[(1 / 3, 0, 0.1 + 0.2, True), (1 - 1 / 3, 0, 1, False)]]])
    best = ep.Decision.from_gym(env, start=0).maximize()
    assert (best.value, best.chain().outcomes()) == (F(23, 10), {(0, "end"): 1})
    with pytest.raises(ep.InputError, match="give start="):
        ep.Decision.from_gym(env)


def test_what_is_no_table():
    with pytest.raises(ep.InputError, match="has no table P"):
        ep.Decision.from_gym(made("CartPole"))
    with pytest.raises(ep.InputError, match="state 0: P must list"):
        ep.Decision.from_gym(SimpleNamespace(P={0: {0: [(1.0, 0)]}}), start=0)
