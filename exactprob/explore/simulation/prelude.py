"""Library functions written out in plain Python, so that a state can lie between their draws.

They are read as the user's functions are, and are never run natively.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator

from exactprob.explore.simulation.program.steps import Value

REJECTED = NotImplemented
# Variables that are only passed on to other calls, so that nothing in them can be left out.
PASSED_ON = ("stages", "arguments", "named", "more")


def outcome(stages: Value, function: Value, arguments: Value, named: Value) -> Value:
    """One call, and then each `map` or `given` in turn."""
    result = function(*arguments, **dict(named))
    for is_condition, stage in stages:
        if not is_condition:
            result = stage(result)
        elif not stage(result):
            return REJECTED
    return result


def follow(draw: Value, table: Value, state: int) -> Value:
    """The total of a chain, whose table has each state's amount, next states and chances."""
    total = 0
    while True:
        amount, targets, chances = table[state]
        if isinstance(amount, float):
            return amount
        total += amount
        if not targets:
            return total
        state = draw(targets, chances)


def construct(kind: type, /, *arguments: Value, **named: Value) -> Value:
    made: Value = object.__new__(kind)
    made.__init__(*arguments, **named)
    return made


def consume(function: Value, items: Value, /, *more: Value, **named: Value) -> Value:
    gathered = []
    for item in items:
        gathered.append(item)
    return function(gathered, *more, **named)


def repeated(gathered: Value, count: int, finish: Value, draw: Value, *arguments: Value) -> Value:
    for _ in range(count):
        gathered.append(draw(*arguments))
    return finish(gathered)


def rows(count: int, operations: Value, as_element: Value) -> Iterator[Value]:
    for _ in range(count):
        results: tuple[Value, ...] = ()
        for operation in operations:
            results += (as_element(operation(results)),)
        yield results[-1]


def consume_rows(function: Value, make: Value, arguments: Value) -> Value:
    return consume(function, make(*arguments))


def overwrite(items: Value, cards: Value) -> None:
    items[:] = list(card for card in cards)  # noqa: C400


def successes(count: int, trial: Value, chance: Value) -> Value:
    total = 0
    for _ in range(count):
        total += trial(chance)
    return total


def failures(count: int, trial: Value, chance: Value, total: int = 0) -> Value:
    for _ in range(count):
        while not trial(chance):
            total += 1
    return total


def any_(items: Value) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_(items: Value) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def next_(items: Value, *default: Value) -> Value:
    for item in items:
        return item
    if default:
        return default[0]
    raise StopIteration


def reduce_(function: Value, items: Value, *first: Value) -> Value:
    items = iter(items)
    total = first[0] if first else next(items)
    for item in items:
        total = function(total, item)
    return total


def zip_(*iterables: Value) -> Iterator[Value]:
    iterators = [iter(items) for items in iterables]
    while iterators:
        row: tuple[Value, ...] = ()
        for iterator in iterators:
            for item in iterator:
                row += (item,)
                break
            else:
                return
        yield row


def map_(function: Value, *iterables: Value) -> Iterator[Value]:
    for row in zip(*iterables):  # noqa: B905
        yield function(*row)


def filter_(function: Value, items: Value) -> Iterator[Value]:
    for item in items:
        if item if function is None else function(item):
            yield item


def enumerate_(iterable: Value, start: int = 0) -> Iterator[Value]:
    for item in iterable:
        yield start, item
        start += 1


def count(start: Value = 0, step: Value = 1) -> Iterator[Value]:
    while True:
        yield start
        start = start + step


def cycle(items: Value) -> Iterator[Value]:
    saved = []
    for item in items:
        saved.append(item)
        yield item
    while saved:
        yield from saved


def repeat(object: Value, times: int | None = None) -> Iterator[Value]:
    while times is None or times > 0:
        yield object
        times = None if times is None else times - 1


def chain(*iterables: Value) -> Iterator[Value]:
    for items in iterables:
        yield from items


def islice(items: Value, *ends: Value) -> Iterator[Value]:
    window = slice(*ends)
    start, stop, step = window.start or 0, window.stop, window.step or 1
    if stop == 0:
        return
    for position, item in enumerate_(items):
        if position >= start and (step == 1 or (position - start) % step == 0):
            yield item
        if stop is not None and position + 1 >= max(start, stop):
            return


def takewhile(holds: Value, items: Value) -> Iterator[Value]:
    for item in items:
        if not holds(item):
            return
        yield item


def accumulate(items: Value, func: Value = None, *, initial: Value = None) -> Iterator[Value]:
    total = initial
    if initial is not None:
        yield total
    for item in items:
        total = item if total is None else (func or operator.add)(total, item)
        yield total


def until(function: Value, sentinel: Value) -> Iterator[Value]:
    while (item := function()) != sentinel:
        yield item
