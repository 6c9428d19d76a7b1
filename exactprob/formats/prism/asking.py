"""Turn the syntax of a property into a typed tree."""

from __future__ import annotations

from collections.abc import Mapping
from typing import get_args

from flint import fmpq

from exactprob.errors import LimitError, brief
from exactprob.formats.prism import properties as paths
from exactprob.formats.prism.expressions import Constant, Expression
from exactprob.formats.prism.program import Rewards
from exactprob.formats.prism.properties import Filter, FilterOperator, Path, Query, Relation, Side
from exactprob.formats.prism.tokens import Node, fault, refusal
from exactprob.formats.prism.typecheck import Scope, parts

MAX_STEPS = 2**60

_RELATIONS, _SIDES, _FILTERS = (
    {word: word for word in get_args(kind)} for kind in (Relation, Side, FilterOperator)
)
# A query takes several times the stack of an operator, to read and to answer.
_QUERY_DEPTH = 4


class PropertyScope(Scope):
    def __init__(
        self, model: Scope, labels: Mapping[str, Expression], rewards: tuple[Rewards, ...]
    ) -> None:
        super().__init__(dict(model.names), labels, model.extents)
        self._rewards = rewards

    def asks(self, node: Node) -> bool:
        return any(p.type in ("query", "STRING") or p.text == "filter" for p in parts(node))

    def question(self, node: Node, depth: int) -> Expression:
        if node.type == "path":
            raise refusal(
                node.place,
                f"LTL: {node.text} may only stand alone directly inside P [ ] or R [ ]",
            )
        depth += _QUERY_DEPTH
        return self._filter(node, depth) if node.type == "call" else self._query(node, depth)

    def _filter(self, node: Node, depth: int) -> Filter:
        word, *arguments = node.children[2:]
        if word.text not in _FILTERS or word.children:
            raise refusal(word.place, f"the filter {brief(word.text)}, only {', '.join(_FILTERS)}")
        if len(arguments) not in (1, 2):
            raise fault(node.place, "write filter(min, property) or filter(min, property, states)")
        role = f"the property of filter({word.text}, ...)"
        asked = self.typed(arguments[0], "double" if word.text in _SIDES else "bool", role, depth)
        among: Expression = Constant("bool", node.place, True)
        if arguments[1:]:
            among = self.typed(arguments[1], "bool", "the states of a filter", depth)
        result = Filter(asked.type, node.place, _FILTERS[word.text], asked, among)
        self.measure(result, [asked, among])
        return result

    def _query(self, node: Node, depth: int) -> Query:
        asker, bound, _, inside = node.children
        letter, side = asker.text[0], asker.text[1:]
        choice = next((part for part in asker.children if part.type == "choice"), None)
        if choice and letter != "R":
            raise fault(choice.place, f"only R takes a reward structure, not {asker.text}")
        for word in asker.children[2 if choice else 1 :]:
            if side or word.text not in _SIDES:
                raise fault(word.place, f"expected =? or a bound, not {brief(word.text)}")
            side = word.text
        path: Path
        if letter == "S":
            path = paths.LongRun(self.typed(inside, "bool", "the condition of S", depth))
        elif letter == "P":
            path = self._event(inside, depth)
        else:
            rewards = self._structure(asker, choice, depth) if letter == "R" else None
            path = self._reward(inside, rewards, depth)
        limit = self._bound(bound, letter, depth) if bound.children else None
        query = Query("bool" if limit else "double", node.place, path, _SIDES.get(side), limit)
        self.measure(query, paths.operands_of(path))
        return query

    def _bound(self, node: Node, letter: str, depth: int) -> tuple[Relation, fmpq]:
        if node.text not in _RELATIONS:
            raise fault(node.place, f"expected =?, <, <=, > or >=, not {brief(node.text)}")
        written = node.children[1]
        value = self.number(written, "double", f"the bound of {letter}", depth)
        if letter in "PS" and not 0 <= value <= 1:
            raise fault(written.place, f"the bound of {letter} must be from 0 to 1")
        return _RELATIONS[node.text], value

    def _event(self, node: Node, depth: int) -> Path:
        if node.type != "path":
            self.expression(node, depth)
            raise fault(node.place, "P needs F, G, U or X, as in P=? [ F x=1 ]")
        count = 2 if node.text == "U" else 1
        role = f"the condition of {node.text}"
        holds = [self.typed(child, "bool", role, depth) for child in node.children[:count]]
        steps = node.children[count:]
        if node.text == "X":
            if steps:
                raise fault(steps[0].place, "X takes no step bound")
            return paths.Next(holds[0])
        first, last = self._steps(steps[0], depth) if steps else (0, None)
        if node.text == "G":
            return paths.Always(holds[0], first, last)
        meanwhile = holds[0] if count == 2 else Constant("bool", node.place, True)
        return paths.Until(meanwhile, holds[-1], first, last)

    def _reward(self, node: Node, rewards: Rewards | None, depth: int) -> Path:
        if node.type == "horizon":
            steps = node.children[1]
            if node.text + steps.text == "C<=":
                return paths.RewardWithin(rewards, self._count(steps.children[1], depth))
            if node.text + steps.text == "I=":
                return paths.RewardAt(rewards, self._count(steps.children[1], depth))
        elif node.type == "path" and node.text == "F":
            if node.children[1:]:
                raise refusal(node.children[1].place, "a step bound on F in a reward; use C<=k")
            return paths.RewardUntil(
                rewards, self.typed(node.children[0], "bool", "the goal", depth)
            )
        raise refusal(node.place, "rewards over LTL or other paths, only over F, C<=k and I=k")

    def _steps(self, node: Node, depth: int) -> tuple[int, int | None]:
        counts = [self._count(child, depth) for child in node.children[1:]]
        k = counts[-1]
        spans = {
            "<=": (0, k),
            "<": (0, k - 1),
            ">=": (k, None),
            ">": (k + 1, None),
            "=": (k, k),
            "[": (counts[0], k),
        }
        if node.text not in spans:
            raise fault(node.place, f"a step bound cannot start with {brief(node.text)}")
        first, last = spans[node.text]
        if last is not None and last < first:
            raise fault(node.place, "no step lies within this bound")
        return first, last

    def _count(self, node: Node, depth: int) -> int:
        value = self.number(node, "double", "a step bound", depth)
        if value.q != 1 or value < 0:
            raise fault(node.place, "a step bound must be a whole number, 0 or more")
        if value > MAX_STEPS:
            raise LimitError(f"{node.place}: this step bound is past 2^60")
        return int(value.p)

    def _structure(self, asker: Node, choice: Node | None, depth: int) -> Rewards:
        if not self._rewards:
            raise fault(asker.place, "the model has no rewards; T counts steps")
        if choice is None:
            return self._rewards[0]
        written = choice.children[1]
        if written.type == "STRING":
            named = {rewards.name: rewards for rewards in self._rewards if rewards.name}
            name = written.text[1:-1]
            if name not in named:
                known = f"; there are {brief(list(named))}" if named else ""
                raise fault(written.place, f"there is no reward structure {brief(name)}{known}")
            return named[name]
        number = int(self.number(written, "int", "the number of a reward structure", depth).p)
        if not 1 <= number <= len(self._rewards):
            raise fault(written.place, f"the reward structures are 1 to {len(self._rewards)}")
        return self._rewards[number - 1]
