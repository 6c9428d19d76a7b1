"""Translate expressions for the VM, run it, and answer what it asks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from exactprob.errors import ExactProbError, InputError
from exactprob.explore.packed import packing
from exactprob.explore.packed.growing import Growing
from exactprob.explore.packed.keys import KeyTable
from exactprob.explore.packed.source import BATCH
from exactprob.explore.prism import vm
from exactprob.explore.prism.ranges import ASKED_RANGE, Ranges
from exactprob.explore.prism.valuations import Valuation, valuation_type
from exactprob.explore.prism.vm import ASKED, Memo, Vm
from exactprob.formats.prism.evaluating import evaluate
from exactprob.formats.prism.expressions import Constant, Expression, Operation, Read
from exactprob.formats.prism.program import Variable
from exactprob.kernels import compiling
from exactprob.kernels.arrays import LongGrid, Longs
from exactprob.model.states import at, located

T = TypeVar("T")
# It takes a witness's values by position, and the first word of the question.
Answerer: TypeAlias = Callable[[dict[int, int], int], int]

_INSTRUCTIONS = {
    "!": vm.NOT, "neg": vm.NEGATE, "+": vm.ADD, "-": vm.SUBTRACT,
    "*": vm.MULTIPLY, "min": vm.MIN, "max": vm.MAX, "mod": vm.MOD,
    "=": vm.EQUAL, "<=>": vm.EQUAL, "!=": vm.UNEQUAL, "<": vm.LESS,
    "<=": vm.AT_MOST, ">": vm.MORE, ">=": vm.AT_LEAST,
}  # fmt: skip


class Assembler:
    """States hold the kept variables, and `columns` gives each one's place among them."""

    def __init__(self, variables: Sequence[Variable], kept: Sequence[int]) -> None:
        self.variables, self.ranges = variables, Ranges(variables)
        self.columns = {position: column for column, position in enumerate(kept)}
        self.packing = packing.tight([(variables[v].low, variables[v].high) for v in kept])
        self.width = packing.width_of(self.packing)
        self._kind = valuation_type(tuple(variables[v].name for v in kept))
        self._code: list[int] = []
        self._starts: dict[tuple[Expression, ...], int] = {}
        self._topics: dict[Expression, int] = {}
        self._masks: list[list[int]] = []
        self._answerers: list[Answerer] = []
        self._questions, self._answers = KeyTable(self.width + 1), Growing(np.int64)
        self._witnesses = np.empty(BATCH, np.int64)
        self._vm: Vm | None = None

    def states(self, keys: LongGrid) -> list[Valuation]:
        columns = zip(self.columns, packing.unpack(self.packing, keys), strict=True)
        listed = [
            (c.astype(bool) if self.variables[v].is_boolean else c).tolist() for v, c in columns
        ]
        return list(map(self._kind, zip(*listed, strict=True) if listed else [()] * len(keys)))

    def at_each(self, keys: LongGrid, work: Callable[[dict[int, int], int], T]) -> list[T]:
        """The work takes a state's values and its place in the list. An error names the state."""
        found = []
        for i, row in enumerate(packing.unpack(self.packing, keys).T.tolist()):
            try:
                found.append(work(dict(zip(self.columns, row, strict=True)), i))
            except ExactProbError as error:
                raise located(error, "the model", at(self.states(keys[[i]])[0])) from None
        return found

    def is_safe(self, expression: Expression) -> bool:
        """Whether it can be evaluated in any state at all."""
        operands = expression.operands if isinstance(expression, Operation) else ()
        return self.ranges.of(expression) is not None and all(map(self.is_safe, operands))

    def mask_of(self, variables: Iterable[int]) -> list[int]:
        mask = [0] * self.width
        for column in map(self.columns.__getitem__, variables):
            bits = int(self.packing.masks[column]) << int(self.packing.shifts[column])
            mask[self.packing.words[column]] |= bits
        return mask

    def topic(self, variables: Iterable[int], answerer: Answerer) -> int:
        self._masks.append(self.mask_of(variables))
        self._answerers.append(answerer)
        self._vm = None
        return len(self._answerers) - 1

    def assemble(self, *conditions: Expression) -> int:
        """Where the code starts of one expression, or of the conjunction of several."""
        if conditions not in self._starts:
            self._starts[conditions], self._vm = len(self._code), None
            self._emit_chain(vm.AND, conditions)
            self._code += vm.END, 0
        return self._starts[conditions]

    def _emit(self, expression: Expression) -> None:
        code = self._code
        if self.ranges.of(expression) is None:
            code += vm.ASK, self._topic_of(expression)
        elif isinstance(expression, Constant):
            code += vm.PUSH, int(expression.value)
        elif isinstance(expression, Read):
            code += vm.READ, self.columns[expression.variable]
        else:
            assert isinstance(expression, Operation)
            self._emit_operation(expression.operator, expression.operands)

    def _emit_operation(self, operator: str, operands: Sequence[Expression]) -> None:
        code = self._code
        if operator in ("&", "|"):
            self._emit_chain(vm.AND if operator == "&" else vm.OR, operands)
            return
        exits = []
        if operator == "=>":
            self._emit(operands[0])
            code += vm.NOT, 0
            exits.append(self._jump(vm.OR))
            self._emit(operands[1])
        elif operator == "?":
            for condition, value in zip(operands[::2], operands[1::2], strict=False):
                self._emit(condition)
                otherwise = self._jump(vm.JUMP_UNLESS)
                self._emit(value)
                exits.append(self._jump(vm.JUMP))
                self._land([otherwise])
            self._emit(operands[-1])
        else:
            for i, operand in enumerate(operands):
                self._emit(operand)
                if i or len(operands) == 1:
                    code += _INSTRUCTIONS[operator], 0
        self._land(exits)

    def _emit_chain(self, instruction: int, operands: Sequence[Expression]) -> None:
        exits = []
        for operand in operands[:-1]:
            self._emit(operand)
            exits.append(self._jump(instruction))
        self._emit(operands[-1])
        self._land(exits)

    def _jump(self, instruction: int) -> int:
        self._code += instruction, 0
        return len(self._code) - 1

    def _land(self, jumps: Iterable[int]) -> None:
        for jump in jumps:
            self._code[jump] = len(self._code)

    def _topic_of(self, expression: Expression) -> int:
        def answer(values: dict[int, int], _: int) -> int:
            value = evaluate(expression, values)
            assert isinstance(value, int)
            if abs(value) > ASKED_RANGE[1]:
                raise InputError(f"{expression.place}: this number is out of range, past 2^61")
            return value

        if expression not in self._topics:
            self._topics[expression] = self.topic(expression.variables, answer)
        return self._topics[expression]

    def answering(self, keys: LongGrid, most: int, kernel: Callable[[Vm, Memo], T]) -> T:
        """Run a kernel until it asks nothing new. In one run it asks `most` things at most."""
        if self._vm is None:
            scratch = self.width, len(self.columns), len(self._code) // 2 + 1
            self._vm = Vm(
                np.array(self._code, np.int64),
                np.array(self._masks, np.int64).reshape(-1),
                *(np.zeros(length, np.int64) for length in scratch),
            )
        question = np.zeros(self.width + 1, np.int64)
        while True:
            known = len(self._questions)
            counts = np.array([known, known, 0], np.int64)
            table = self._questions.room(most)
            memo = Memo(question, *table, self._answers.room(1), self._witnesses, counts)
            result = kernel(self._vm, memo)
            if counts[ASKED] == known:
                return result
            self._questions.grown(int(counts[ASKED]))
            try:
                self._answer(keys, known)
            except BaseException:  # Questions and answers must stay in step.
                self._questions, self._answers = KeyTable(self.width + 1), Growing(np.int64)
                raise

    def _answer(self, keys: LongGrid, known: int) -> None:
        asked = self._questions.keys(slice(known, None)).tolist()
        answers = self.at_each(
            keys[self._witnesses[: len(asked)]],
            lambda values, i: self._answerers[asked[i][0]](values, asked[i][1]),
        )
        self._answers.extend(np.array(answers, np.int64))

    def values(self, expression: Expression, keys: LongGrid) -> Longs:
        """A Boolean or whole-number expression at each state."""
        start, found = self.assemble(expression), np.empty(len(keys), np.int64)
        compiling.expect(len(keys))
        for first in range(0, len(keys), BATCH):
            self._fill(start, keys[first : first + BATCH], found[first : first + BATCH])
        return found

    def _fill(self, start: int, keys: LongGrid, found: Longs) -> None:
        def kernel(loaded: Vm, memo: Memo) -> None:
            vm.run_on_each(loaded, self.packing, memo, start, keys.reshape(-1), found)

        self.answering(keys, len(keys), kernel)
