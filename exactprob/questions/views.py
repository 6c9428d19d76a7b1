"""The ways that answers are given: exactly, as residues, or within proved bounds."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator
from typing import TypeAlias, TypeVar

from exactprob import limits
from exactprob.errors import InputError, LimitError, UndefinedError, brief
from exactprob.model.model import Model
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.exact import Exact
from exactprob.numbers.reading import read_whole
from exactprob.numbers.rounding import read_modulus
from exactprob.questions.formula import Answer, publish
from exactprob.solvers.modes import Enclosed, Exactly, Found, Mode, Modulo, Undefined
from exactprob.solvers.objective import Objective, R
from exactprob.solvers.solve import solve

V = TypeVar("V", bound="Viewable")
# A residue is an int.
AnyAnswer: TypeAlias = Answer | int | Enclosure


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    """One large array may pass a cap between two looks at the memory."""
    try:
        yield
    except MemoryError:
        raise LimitError("this job ran out of memory; if ulimit -v caps it, raise that") from None


class Viewable:
    """A view is a copy that differs in a field or two, and shares what has been explored."""

    _mode: Mode = Exactly()

    def modulo(self: V, modulus: object) -> V:
        """The same, whose answers are the exact ones' residues, found without long fractions."""
        number = read_modulus(modulus)
        if number > 2**63:
            raise InputError(
                f"the modulus must be at most 2^63, not {brief(modulus)}; for a larger one, "
                "take the residue of the exact answer"
            )
        return self._view(Modulo(number))

    def enclosed(self: V, digits: object = 12) -> V:
        """The same, whose answers are proved bounds, 10^-digits of their size apart at most."""
        count = read_whole(digits, "digits", least=1)
        limits.require("digits", limits.size(count), f"digits = {limits.count_text(count)}")
        return self._view(Enclosed(count))

    def _view(self: V, mode: Mode | None = None) -> V:
        """Without the answers that are kept, whose names are public."""
        view = copy.copy(self)
        for name in [name for name in vars(view) if not name.startswith("_")]:
            delattr(view, name)
        view._mode = mode or self._mode
        return view

    @within_memory()
    def _solve(self, model: Model, objective: Objective[R]) -> R:
        return solve(model, objective, self._mode)


def as_answer(result: Found) -> AnyAnswer:
    if isinstance(result, Undefined):
        raise UndefinedError(result.reason)
    if isinstance(result, (Exact, int, Enclosure)):
        return result
    return publish(result)
