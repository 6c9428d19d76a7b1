"""A property is an expression whose leaves may ask about the future of a state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from flint import fmpq

from exactprob.formats.prism.expressions import Expression, Operation
from exactprob.formats.prism.program import RewardItem, Rewards

Relation = Literal["<", "<=", ">", ">="]
Side = Literal["min", "max"]
FilterOperator = Literal["min", "max", "forall", "exists"]


class Until(NamedTuple):
    """`F goal` is `true U goal`. The goal must hold at a step from `first` to `last`."""

    meanwhile: Expression
    goal: Expression
    first: int
    last: int | None


class Always(NamedTuple):
    holds: Expression
    first: int
    last: int | None


class Next(NamedTuple):
    holds: Expression


class LongRun(NamedTuple):
    holds: Expression


class RewardUntil(NamedTuple):
    """Without rewards it is `T`, which counts steps."""

    rewards: Rewards | None
    goal: Expression


class RewardWithin(NamedTuple):
    rewards: Rewards | None
    steps: int


class RewardAt(NamedTuple):
    rewards: Rewards | None
    step: int


Path: TypeAlias = Until | Always | Next | LongRun | RewardUntil | RewardWithin | RewardAt


@dataclass(frozen=True, eq=False)
class Query(Expression):
    """A double for `=?`, and a bool for a bound such as `>=1`. `side` is as it was written."""

    path: Path
    side: Side | None
    bound: tuple[Relation, fmpq] | None


@dataclass(frozen=True, eq=False)
class Filter(Expression):
    operator: FilterOperator
    asked: Expression
    among: Expression


@dataclass(frozen=True, eq=False)
class BuiltInLabel(Expression):
    name: Literal["init", "deadlock"]


class Property(NamedTuple):
    """One that has no name in its file is named by its text, numbered if that is taken."""

    name: str
    expression: Expression


def operands_of(path: Path) -> list[Expression]:
    return [part for part in path if isinstance(part, Expression)]


def items_of(path: Path) -> Sequence[RewardItem]:
    """The rewards that count. At one instant, only those of states do."""
    if not isinstance(path, (RewardUntil, RewardWithin, RewardAt)) or path.rewards is None:
        return []
    is_instant = isinstance(path, RewardAt)
    return [item for item in path.rewards.items if item.action is None or not is_instant]


def is_init(expression: Expression) -> bool:
    return isinstance(expression, BuiltInLabel) and expression.name == "init"


def leaves_of(expression: Expression) -> list[Expression]:
    """Its outermost parts whose values do not follow from a state's variables."""
    nodes = _walk(expression, _operands)
    return [node for node in nodes if isinstance(node, (Query, Filter, BuiltInLabel))]


def is_plain(expression: Expression) -> bool:
    return not leaves_of(expression)


def variables_of(expression: Expression) -> frozenset[int] | None:
    """Those that its value depends on, or None for all.

    A later state may differ from an initial one in any variable, so "init" needs them all.
    """
    nodes = list(_walk(expression, _everything_within))
    if any(map(is_init, nodes)):
        return None
    return frozenset[int]().union(*(node.variables for node in nodes))


def _operands(node: Expression) -> Sequence[Expression]:
    return node.operands if isinstance(node, Operation) else []


def _everything_within(node: Expression) -> Sequence[Expression]:
    if isinstance(node, Filter):
        # Such a filter starts from the initial states, and never has to recognise one.
        return [node.asked] if is_init(node.among) else [node.asked, node.among]
    if isinstance(node, Query):
        earned = (part for item in items_of(node.path) for part in (item.guard, item.value))
        return [*operands_of(node.path), *earned]
    return _operands(node)


def _walk(
    root: Expression, within: Callable[[Expression], Sequence[Expression]]
) -> Iterator[Expression]:
    seen, pending = {root}, [root]
    while pending:
        node = pending.pop()
        yield node
        fresh = [part for part in dict.fromkeys(within(node)) if part not in seen]
        seen.update(fresh)
        pending += fresh
