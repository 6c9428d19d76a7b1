import itertools
import random

import numpy as np
import oracles
import pytest
import workloads
from random_games import decision_table

import exactprob as ep
from exactprob.explore.rules import Rules
from exactprob.explore.source import Explorer
from exactprob.kernels.arrays import flagged


def model_of(table):
    return Explorer(lambda: Rules(table.get, True)).explore(list(table), (), None).model


@pytest.mark.parametrize("seed", range(20))
def test_blocks_are_the_classes_of_mutual_reach(engine, seed):
    table = decision_table(random.Random(seed), ["clusters", "band"][seed % 2], 20)
    successors = {s: [t for pairs in table[s].values() for _, t in pairs] for s in table}
    reach = {s: oracles.reaching(successors, [s]) for s in table}
    sccs = model_of(table).topology.states.sccs
    for s, t in itertools.product(table, repeat=2):
        assert (sccs.labels[s] == sccs.labels[t]) == (s in reach[t] and t in reach[s])
        assert s not in reach[t] or sccs.labels[s] >= sccs.labels[t]
    assert (np.diff(sccs.labels[sccs.order]) >= 0).all()


@pytest.mark.parametrize("seed", range(40))
def test_end_components_hold_every_loop_of_every_policy(engine, seed):
    table = decision_table(random.Random(seed), "scattered", 5)
    looping = set()
    for policy in itertools.product(*(table[s] for s in range(5))):
        successors = {s: [t for _, t in table[s][m]] for s, m in enumerate(policy)}
        reach = {s: oracles.reaching(successors, [s]) for s in table}
        closed = (s for s in range(5) if all(t in reach[s] for t in table if s in reach[t]))
        looping |= {(s, policy[s]) for s in closed}
    model = model_of(table)
    inside = model.topology.end_components(~flagged(model.matrix.size)).choices
    found = {(model.state(model.topology.owners[o]), model.move(o)) for o in np.flatnonzero(inside)}
    assert found == looping


def test_a_model_takes_few_bytes_a_transition():
    import tracemalloc

    ep.Decision(0, {}.get).maximize({0})
    game, _ = workloads.gambler(200, ep.exact("2/5"))
    game._explorer.explore([1], (), 1)
    tracemalloc.start()
    model = game._explorer.explore([1], (), None).model
    model.topology.choices.reversed[0].is_empty.any()
    held = sum(
        t.size for t in tracemalloc.take_snapshot().statistics("filename") if "exactprob" in str(t)
    )
    tracemalloc.stop()
    assert 8 < held / len(model.matrix.chances) <= 40
