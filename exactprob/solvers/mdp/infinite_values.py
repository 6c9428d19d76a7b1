"""Find the states of a game for one whose best total is infinite or has no meaning.

What is left has finite values, no loop that gains on average, and a proper policy to start from.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import NONE, Flags, Ints, Signs, blank, flagged, ints, where
from exactprob.model.topology import EndComponents
from exactprob.solvers.mdp.certifying import Proof
from exactprob.solvers.mdp.game import Arena, carried
from exactprob.solvers.mdp.policy_iteration import PLAYER, switch
from exactprob.solvers.mdp.signs import Sample


class Endless(NamedTuple):
    """`marks` are the signs of the infinite states, which are final in the `finite` arena.

    `origins` gives the whole game's number for each option there, and `policy` an option for each
    infinite state. `loops` labels the loops that cause infinite totals, and `swinging` those whose
    rewards cancel on average.
    """

    marks: Signs
    finite: Arena
    origins: Ints
    policy: Ints
    loops: Ints
    swinging: Ints


def loops_that_matter(arena: Arena) -> EndComponents | None:
    """The end components, unless every policy is proper."""
    moving = ~arena.matrix.graph.is_empty
    always = arena.must_end or arena.must_go_on
    if not always and arena.is_free[moving].all():
        return None
    loops = arena.choices.end_components(moving)
    matter = loops.options if always else loops.options & ~arena.is_free
    return loops if matter.any() else None


def analyse(arena: Arena, loops: EndComponents, sample: Sample) -> Endless:
    choices = arena.choices
    gaining, swinging = _gaining_loops(arena, loops, sample)
    is_gaining = gaining != NONE
    idle = flagged(arena.matrix.size)
    if not arena.must_end:
        idle = choices.end_components(loops.options & arena.is_free).options
    resting = choices.pick(arena.matrix.graph.is_empty | idle)
    safe, sure = choices.surely_attract(is_gaining | (resting != NONE))
    rich = choices.attract(is_gaining, safe)
    marks = rich.reached.astype(np.int8) - (~sure.reached).astype(np.int8)
    policy = np.where(is_gaining, gaining, np.where(rich.reached, rich.policy, choices.moves[:-1]))
    finite, origins = arena.keeping(safe & (marks == 0)[choices.owners])
    proper = np.where(resting != NONE, resting, sure.policy)
    finite = replace(finite, fallback=carried(ints(proper[marks == 0]), origins, finite))
    causes = np.where(is_gaining | (marks < 0), loops.labels, NONE)
    return Endless(marks, finite, origins, ints(policy), ints(causes), swinging)


def _gaining_loops(arena: Arena, loops: EndComponents, sample: Sample) -> tuple[Ints, Ints]:
    """A policy for the end components that can gain for ever; and the loops that break even."""
    choices, inside = arena.choices, where(loops.options)
    numbers, kinds = np.unique(arena.rewards.numbers[inside], return_inverse=True)
    signs = np.zeros(arena.matrix.size, np.int8)
    signs[inside] = np.array(
        [sample.sign(arena.rewards.table[n]) for n in numbers.tolist()], np.int8
    )[kinds]
    sample.may_jump()
    earns, loses = (
        np.isin(loops.labels, loops.labels[choices.having(signs == s)]) for s in (1, -1)
    )
    # Where nothing is lost, it is enough to keep coming back to one reward.
    core = choices.pick((signs > 0) & ~loses[choices.owners])
    swinging = _search_mixed(arena, loops, earns & loses, core, sample)
    if arena.must_go_on:
        idle = choices.pick(choices.end_components(loops.options & arena.is_free).options)
        has_core = np.isin(loops.labels, loops.labels[core != NONE])
        core = ints(np.where(has_core, core, idle))
    towards = choices.attract(core != NONE, loops.options)
    return ints(np.where(core != NONE, core, towards.policy)), swinging


def _search_mixed(
    arena: Arena, loops: EndComponents, mixed: Flags, core: Ints, sample: Sample
) -> Ints:
    """Add to the core a gaining loop of each mixed component that has one.

    Policy iteration with a free stop everywhere closes a loop exactly if one gains. Otherwise the
    loops that break even are those made of options that tie.
    """
    while mixed.any():
        trial, origins = arena.keeping(loops.options & mixed[arena.choices.owners], mixed)
        policy = trial.choices.moves[1:] - 1
        closed = flagged(arena.size)
        while not closed.any():
            verdict = Proof(trial, policy, sample).verdict(ints([]))
            if not switch(trial, policy, verdict, PLAYER):
                sample.may_jump()
                even = trial.choices.end_components(verdict.signs == 0)
                if arena.must_go_on:
                    core[even.labels != NONE] = origins[trial.choices.pick(even.options)][
                        even.labels != NONE
                    ]
                    return blank(arena.size)
                earning = even.labels[trial.choices.having(even.options & ~trial.is_free)]
                return ints(np.where(np.isin(even.labels, earning), even.labels, NONE))
            closed = trial.closed_under(policy)
        sample.may_jump()
        core[closed] = origins[policy[closed]]
        mixed = mixed & ~np.isin(loops.labels, loops.labels[closed])
    return blank(arena.size)
