"""The greatest expected total of a game with choices, by exact policy iteration over any ring.

A policy is proper if it surely stops: at a final state or, where endless play is allowed, by
settling into a loop that earns nothing. Policy iteration starts from a proper policy and switches
only to strictly better moves. That can close a loop only if the loop gains on average, and those
are found first and valued at infinity. At the end no move has an advantage over the values, which
proves that no proper policy does better.

With a symbol, every sign is taken at one sample point, and each polynomial that the proof rests
on is kept as a witness. The solution holds for as long as no witness changes its sign.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import mul
from typing import Any, NamedTuple

from flint import fmpq

from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring
from exactprob.builders.exploring import Weights
from exactprob.costs.arithmetic import add_seconds
from exactprob.errors import UndefinedError
from exactprob.linear.system import Quotient, System, solve
from exactprob.model import loops
from exactprob.model.loops import Options
from exactprob.progress import Task

STOP = -1

Policy = dict[int, int]


class Problem(NamedTuple):
    """Rewards go by option and payoffs by state. Every total weight is positive at the sample."""

    ring: Ring
    options: Sequence[range]
    weights: Weights
    rewards: Sequence[Element]
    payoffs: Sequence[Element]
    must_end: bool
    sample: fmpq | None
    name_loop: Callable[[Sequence[int]], str]


class Optimum:
    """Values, best options and a policy for every state. The work is done on construction."""

    def __init__(self, problem: Problem, hint: Policy | None = None) -> None:
        self.problem, self.ring = problem, problem.ring
        self.targets, self.weights, self.totals = problem.weights
        self.values: dict[int, Quotient] = {}
        self.infinite: dict[int, float] = {}
        # The states whose best total has no meaning, each with the reason.
        self.undefined: dict[int, str] = {}
        self.policy: Policy = {}
        self.ties: dict[int, Sequence[int]] = {}
        # The options that keep a state that has stopped inside its idle loop.
        self.idle: Policy = {}
        self.witnesses: list[Element] = []
        self.loop_witnesses: list[Element] = []
        self._hint = hint or {}
        self._origin: dict[int, Sequence[int]] = {}
        # Then a component with an exit need not be searched for idle loops.
        self._ending_never_hurts = not any(problem.rewards) and all(
            payoff in (0, 1) for payoff in problem.payoffs
        )
        blocks = loops.parts(dict(enumerate(problem.options)), self.targets)
        with Task("finding the best moves", len(problem.options)) as self._task:
            for members in blocks:
                self._solve_block(sorted(members))
        if self.undefined:
            self._spread_undefined()

    def _spread_undefined(self) -> None:
        """A state that may lead to an undefined one is undefined, unless it can surely gain."""
        options = {
            state: own
            for state, own in enumerate(self.problem.options)
            if self.infinite.get(state, 0) <= 0
        }
        for state, option in loops.attractor(options, self.targets, self.undefined).items():
            known = next(j for j in self.targets[option] if j in self.undefined)
            self.undefined[state] = self.undefined[known]
        if 0 in self.undefined:
            raise UndefinedError(self.undefined[0])

    def at(self, element: Element) -> Any:
        return element(self.problem.sample) if self.ring.symbols else element

    def _witness(self, kept: list[Element], elements: Iterable[Element]) -> None:
        if self.ring.symbols:
            kept.extend(element for element in elements if element.degree() > 0)

    def _aligned(self, states: Sequence[int], values: Sequence[Quotient]) -> tuple[Any, Element]:
        """Numerators by state, over a denominator that is positive at the sample."""
        tops, bottom = self.ring.align(values)
        if self.at(bottom) < 0:
            tops, bottom = [-top for top in tops], -bottom
        return dict(zip(states, tops, strict=True)), bottom

    def _solve_block(self, members: list[int]) -> None:
        options = {state: self.problem.options[state] for state in members}
        outside = {j for own in options.values() for o in own for j in self.targets[o]}
        if not outside:
            self.values[members[0]] = self.problem.payoffs[members[0]], self.ring.one
        elif outside.isdisjoint(members) and self.infinite.keys().isdisjoint(outside):
            self._solve_state(members[0], list(outside))
        else:
            self._solve_loop(options, outside.difference(members))

    def _solve_state(self, state: int, successors: list[int]) -> None:
        """One step of backward induction."""
        tops, bottom = self._aligned(successors, [self.values[j] for j in successors])
        own = self.problem.options[state]
        worths = self._advantages(own, tops, bottom, 0)
        best = self._best(own, worths)
        top, total = worths[best - own.start], self.totals[best]
        gaps = [worth * total - top * self.totals[o] for o, worth in zip(own, worths, strict=True)]
        self._witness(self.witnesses, gaps)
        self.values[state], self.policy[state] = (top, total * bottom), best
        self.ties[state] = [o for o, gap in zip(own, gaps, strict=True) if not self.at(gap)]
        self._spend(len(own), bottom)

    def _spend(self, options: int, bottom: Element) -> None:
        self._task.update(len(self.values), 8 * options * add_seconds(self.ring.bits(bottom)))

    def _advantages(
        self, own: Sequence[int], tops: Mapping[int, Element], bottom: Element, current: Element
    ) -> list[Element]:
        """By how much each option beats the current value, times its total and `bottom`."""
        top_of, rewards = tops.__getitem__, self.problem.rewards
        weights, targets, totals = self.weights, self.targets, self.totals
        return [
            sum(
                map(mul, weights[o], map(top_of, targets[o])),
                (rewards[o] * bottom - current if rewards[o] else -current) * totals[o],
            )
            for o in own
        ]

    def _best(self, own: Sequence[int], advantages: Sequence[Element]) -> int:
        best, most, below = STOP, None, None
        for option, advantage in zip(own, advantages, strict=True):
            gain, total = self.at(advantage), self.at(self.totals[option])
            if most is None or (gain > most if total == below else gain * below > most * total):
                best, most, below = option, gain, total
        return best

    def _solve_loop(self, options: Options, outside: set[int]) -> None:
        rewards = self.problem.rewards
        plus = {j for j in outside if self.infinite.get(j, 0) > 0}
        minus = {j for j in outside if self.infinite.get(j, 0) < 0}
        earning = any(rewards[o] for own in options.values() for o in own)
        gaining, swinging = self._earning_loops(options) if earning else ({}, [])
        idle_loops: list[Options] = []
        if not self.problem.must_end and not (outside and self._ending_never_hurts):
            free = options
            if earning:
                free = {
                    s: [o for o in own if not self.at(rewards[o])] for s, own in options.items()
                }
            idle_loops = list(loops.end_components(free, self.targets))
        may_stop = {state for loop in idle_loops for state in loop}
        aims = dict.fromkeys([*sorted(outside - minus), *gaining, *sorted(may_stop)])
        safe, proper = loops.sure_attractor(options, self.targets, aims, minus)
        if plus or gaining:
            gaining = loops.attractor(safe, self.targets, [*plus, *gaining]) | gaining
        self._mark(gaining, math.inf, options)
        self._mark({s: own[0] for s, own in options.items() if s not in safe}, -math.inf, options)
        finite = {state: own for state, own in safe.items() if state not in gaining}
        if finite:
            policy = {state: self._hint.get(state, proper.get(state, STOP)) for state in finite}
            self._iterate(finite, policy, may_stop, self.witnesses)
        for loop in idle_loops:
            if any(self.policy[state] == STOP for state in loop):
                self.policy |= dict.fromkeys(loop, STOP)
                self.idle |= {state: own[0] for state, own in loop.items()}
        self._require_defined(options, swinging)

    def _earning_loops(self, options: Options) -> tuple[Policy, list[list[int]]]:
        """A policy for the end components that can gain for ever; and loops that break even.

        Policy iteration with a free stop everywhere closes a loop exactly if one gains. Otherwise
        the loops that break even are those made of moves that tie.
        """
        rewards = self.problem.rewards
        gaining: Policy = {}
        swinging = []
        for component in loops.end_components(options, self.targets):
            amounts = [rewards[o] for own in component.values() for o in own]
            self._witness(self.loop_witnesses, amounts)
            if not any(self.at(amount) > 0 for amount in amounts):
                continue
            loop = self._iterate(
                component, dict.fromkeys(component, STOP), component, self.loop_witnesses
            )
            if loop:
                gaining |= loops.attractor(component, self.targets, loop) | loop
                self._origin |= dict.fromkeys(component, tuple(loop))
                continue
            tied = {state: self.ties[state] for state in component}
            for even in loops.end_components(tied, self.targets):
                if any(self.at(rewards[o]) for own in even.values() for o in own):
                    swinging.append(list(even))
        return gaining, swinging

    def _iterate(
        self, options: Options, policy: Policy, may_stop: Iterable[int], kept: list[Element]
    ) -> Policy:
        """Improve a proper policy and store the result; or return a loop that it closes."""
        outside = list(
            {j for own in options.values() for o in own for j in self.targets[o]} - set(options)
        )
        stoppable = set(may_stop)
        while True:
            tops, bottom = self._evaluate(policy, outside)
            evidence: list[Element] = []
            improved = False
            for state, own in options.items():
                advantages = self._advantages(own, tops, bottom, tops[state])
                gains = [self.at(x) for x in advantages] if self.ring.symbols else advantages
                self._witness(evidence, [*advantages, *[tops[state]] * (state in stoppable)])
                self.ties[state] = [o for o, gain in zip(own, gains, strict=True) if not gain]
                if max(gains, default=0) > 0:
                    policy[state], improved = self._best(own, advantages), True
                self._spend(len(own), bottom)
            moving = {state: [option] for state, option in policy.items() if option != STOP}
            loop = loops.closed(moving, self.targets) if improved else {}
            if loop or not improved:
                kept += evidence
                self.values |= {state: (tops[state], bottom) for state in options}
                self.policy |= policy
                return {state: own[0] for state, own in loop.items()}

    def _evaluate(self, policy: Policy, outside: list[int]) -> tuple[Any, Element]:
        states = [*policy, *outside]
        local = {state: k for k, state in enumerate(states)}
        rows = [
            (self.ring.one, (), (), self.ring.zero)
            if o == STOP
            else (
                self.totals[o],
                [local[j] for j in self.targets[o]],
                self.weights[o],
                self.problem.rewards[o] * self.totals[o],
            )
            for o in policy.values()
        ]
        rows += [(self.values[j][1], (), (), self.values[j][0]) for j in outside]
        system = System(self.ring, *zip(*rows, strict=True))
        return self._aligned(states, solve(system, range(len(states))))

    def _mark(self, policy: Policy, value: float, options: Options) -> None:
        """Give these states an infinite value, and note a loop that causes it."""
        self.infinite |= dict.fromkeys(policy, value)
        self.policy |= policy
        own_loop = next(
            iter(loops.end_components({s: options[s] for s in policy}, self.targets)), ()
        )
        causes = (j for s in policy for o in options[s] for j in (s, *self.targets[o]))
        known = (
            self._origin[j] for j in causes if j in self._origin and self.infinite.get(j) == value
        )
        origin = next(known, list(own_loop))
        for state in policy:
            if value < 0:
                self._origin[state] = origin
            self._origin.setdefault(state, origin)

    def _require_defined(self, options: Options, swinging: list[list[int]]) -> None:
        """Settle the ties of infinite states, and refuse where the best total has no meaning."""
        for state, own in options.items() if self.infinite else ():
            leads = {o: {self.infinite.get(j, 0) for j in self.targets[o]} for o in own}
            mixed = [o for o in own if leads[o] >= {math.inf, -math.inf}]
            if self.infinite.get(state, 0) > 0:
                self.ties[state] = [o for o in own if math.inf in leads[o] and o not in mixed]
            elif mixed:
                ends = {self.infinite.get(j, 0): j for j in self.targets[mixed[0]]}
                names = [
                    self.problem.name_loop(self._origin[ends[x]]) for x in (math.inf, -math.inf)
                ]
                self.undefined[state] = (
                    f"the value is undefined: one move may lead to {names[0]} and to {names[1]}, "
                    "whose totals are infinite with opposite signs"
                )
            elif state in self.infinite:
                self.ties[state] = own
        # Circling for ever collects value(start) - value(now), which can beat the best exit, and
        # never settles, if some value on the loop is negative.
        for loop in swinging if not self.problem.must_end else ():
            finite = [self.values[s][0] for s in loop if s not in self.infinite]
            self._witness(self.loop_witnesses, finite)
            if self.infinite.get(loop[0], 0) < 0 or any(self.at(top) < 0 for top in finite):
                self.undefined[loop[0]] = (
                    f"the value is undefined: {self.problem.name_loop(loop)} has rewards that "
                    "cancel on average, so the total of staying in it never settles"
                )
