"""Find the states of a game for one whose best total is infinite or has no meaning.

What is left has finite values, no loop that gains on average, and a proper policy to start from.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exactprob.algebra.elements import Element
from exactprob.kernels.arrays import NONE, Flags, Ints, Signs, blank, flagged, ints, where
from exactprob.model.topology import EndComponents
from exactprob.solvers.mdp.certifying import Proof
from exactprob.solvers.mdp.game import StochasticGame, carried
from exactprob.solvers.mdp.policy_iteration import PLAYER, switch
from exactprob.solvers.mdp.signs import Sample, witnesses_of


class InfiniteValues(NamedTuple):
    """`marks` are the signs of the infinite states, which are final in the `finite` game.

    `origins` gives the whole game's number for each choice there, and `policy` a choice for each
    infinite state. `loops` labels the loops that cause infinite totals, and `swinging` those whose
    rewards cancel on average. All this holds until one of the `witnesses` changes its sign.
    """

    marks: Signs
    finite: StochasticGame
    origins: Ints
    policy: Ints
    loops: Ints
    swinging: Ints
    witnesses: list[Element]


def loops_that_matter(game: StochasticGame) -> EndComponents | None:
    """The end components, unless every policy is proper."""
    moving = ~game.matrix.graph.is_empty
    always = game.must_end or game.must_go_on
    if not always and game.is_free[moving].all():
        return None
    loops = game.topology.end_components(moving)
    matter = loops.choices if always else loops.choices & ~game.is_free
    return loops if matter.any() else None


def analyse(game: StochasticGame, loops: EndComponents, sample: Sample) -> InfiniteValues:
    topology = game.topology
    gaining, swinging, witnesses = _gaining_loops(game, loops, sample)
    is_gaining = gaining != NONE
    idle = flagged(game.matrix.size)
    if not game.must_end:
        idle = topology.end_components(loops.choices & game.is_free).choices
    resting = topology.pick(game.matrix.graph.is_empty | idle)
    safe, sure = topology.prob1e(is_gaining | (resting != NONE))
    rich = topology.attract(is_gaining, safe)
    marks = rich.reached.astype(np.int8) - (~sure.reached).astype(np.int8)
    policy = np.where(is_gaining, gaining, np.where(rich.reached, rich.policy, topology.moves[:-1]))
    finite, origins = game.keeping(safe & (marks == 0)[topology.owners])
    proper = np.where(resting != NONE, resting, sure.policy)
    finite = replace(finite, fallback=carried(ints(proper[marks == 0]), origins, finite))
    causes = np.where(is_gaining | (marks < 0), loops.labels, NONE)
    return InfiniteValues(marks, finite, origins, ints(policy), ints(causes), swinging, witnesses)


def _gaining_loops(
    game: StochasticGame, loops: EndComponents, sample: Sample
) -> tuple[Ints, Ints, list[Element]]:
    """A policy for the end components that can gain for ever; and the loops that break even."""
    topology, inside = game.topology, where(loops.choices)
    numbers, kinds = np.unique(game.rewards.numbers[inside], return_inverse=True)
    signs = np.zeros(game.matrix.size, np.int8)
    rewards = [game.rewards.table[number] for number in numbers.tolist()]
    signs[inside] = np.array(list(map(sample.sign, rewards)), np.int8)[kinds]
    earns, loses = (
        np.isin(loops.labels, loops.labels[topology.having(signs == s)]) for s in (1, -1)
    )
    # Where nothing is lost, it is enough to keep coming back to one reward.
    core = topology.pick((signs > 0) & ~loses[topology.owners])
    swinging, witnesses = _search_mixed(game, loops, earns & loses, core, sample)
    if game.must_go_on:
        idle = topology.pick(topology.end_components(loops.choices & game.is_free).choices)
        has_core = np.isin(loops.labels, loops.labels[core != NONE])
        core = ints(np.where(has_core, core, idle))
    towards = topology.attract(core != NONE, loops.choices)
    policy = ints(np.where(core != NONE, core, towards.policy))
    return policy, swinging, witnesses + witnesses_of(rewards)


def _search_mixed(
    game: StochasticGame, loops: EndComponents, mixed: Flags, core: Ints, sample: Sample
) -> tuple[Ints, list[Element]]:
    """Add to the core a gaining loop of each mixed component that has one.

    Policy iteration with a free stop everywhere closes a loop exactly if one gains. Otherwise the
    loops that break even are those made of choices that tie.
    """
    witnesses: list[Element] = []
    while mixed.any():
        trial, origins = game.keeping(loops.choices & mixed[game.topology.owners], mixed)
        policy = trial.topology.moves[1:] - 1
        closed = flagged(game.size)
        while not closed.any():
            proof = Proof(trial, policy, sample)
            verdict = proof.verdict(ints([]))
            if not switch(trial, policy, verdict, PLAYER):
                witnesses += proof.witnesses
                even = trial.topology.end_components(verdict.signs == 0)
                if game.must_go_on:
                    inside = even.labels != NONE
                    core[inside] = origins[trial.topology.pick(even.choices)][inside]
                    return blank(game.size), witnesses
                earning = even.labels[trial.topology.having(even.choices & ~trial.is_free)]
                return ints(np.where(np.isin(even.labels, earning), even.labels, NONE)), witnesses
            closed = trial.matrix.take(policy).graph.is_closed
        witnesses += proof.witnesses
        core[closed] = origins[policy[closed]]
        mixed = mixed & ~np.isin(loops.labels, loops.labels[closed])
    return blank(game.size), witnesses
