"""A property is an expression whose leaves may ask about the future of a state."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from flint import fmpq

from exactprob.formats.prism.expressions import Expression
from exactprob.formats.prism.program import Rewards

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
