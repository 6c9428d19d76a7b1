"""Graph analysis for games with choices: where play can stay for ever, and where it can get out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from exactprob.linear.components import components

# For each state, the options that it may use.
Options = Mapping[int, Sequence[int]]
Targets = Sequence[Sequence[int]]


def _entries(options: Options, targets: Targets) -> dict[int, list[tuple[int, int]]]:
    """For each state, the states and options that may lead to it."""
    entries = defaultdict(list)
    for state, own in options.items():
        for option in own:
            entry = state, option
            for target in targets[option]:
                entries[target].append(entry)
    return entries


def parts(options: Options, targets: Targets) -> list[list[int]]:
    """The strongly connected components among these states, each after those it leads to."""
    states = list(options)
    local = {state: k for k, state in enumerate(states)}
    successors = [
        [local[j] for j in {j for option in own for j in targets[option]} if j in local]
        for own in options.values()
    ]
    return [[states[k] for k in part] for part in components(successors, range(len(states)))]


def closed(options: Options, targets: Targets) -> dict[int, list[int]]:
    """The states that can stay among these states for ever, and the options that do so."""
    entries = _entries(options, targets)
    left = {state: len(own) for state, own in options.items()}
    pending = [state for state in entries if not left.get(state)]
    dropped = set()
    while pending:
        for state, option in entries[pending.pop()]:
            if option not in dropped:
                dropped.add(option)
                left[state] -= 1
                if not left[state]:
                    pending.append(state)
    return {s: [o for o in own if o not in dropped] for s, own in options.items() if left[s]}


def end_components(options: Options, targets: Targets) -> Iterator[Options]:
    """The largest sets of states and options in which play can stay and can visit everything."""
    pending = [options]
    while pending:
        kept = closed(pending.pop(), targets)
        found = parts(kept, targets)
        if len(found) == 1:
            yield kept
        else:
            pending += [{state: kept[state] for state in sorted(part)} for part in found]


def attractor(options: Options, targets: Targets, aims: Iterable[int]) -> dict[int, int]:
    """For each other state that may reach an aim, an option that has a chance to get nearer."""
    entries = _entries(options, targets)
    queue = list(aims)
    reached = set(queue)
    chosen = {}
    for aim in queue:
        for state, option in entries.get(aim, ()):
            if state not in reached:
                reached.add(state)
                chosen[state] = option
                queue.append(state)
    return chosen


def sure_attractor(
    options: Options, targets: Targets, aims: Collection[int], banned: Collection[int]
) -> tuple[Options, dict[int, int]]:
    """The options that keep an aim certain to be reached, and a policy that does reach one.

    Every target is among the options' states, the aims or the banned states.
    """
    lost = set(banned)
    while True:
        if lost:
            options = {
                state: [o for o in own if lost.isdisjoint(targets[o])]
                for state, own in options.items()
                if state not in lost
            }
        chosen = attractor(options, targets, aims)
        lost = {state for state in options if state not in chosen and state not in aims}
        if not lost:
            return options, chosen
