"""Call a library's function that depends on its arguments alone, which may hold stand-ins."""

from __future__ import annotations

import builtins
import collections
import copy
import functools
import itertools
import math
import operator
import statistics
import types
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from exactprob.explore.simulation import prelude
from exactprob.explore.simulation.frames import Frame, instead
from exactprob.explore.simulation.libraries import (
    module_of,
    name_of,
)
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.cards import is_face_down, revealed
from exactprob.explore.simulation.values.columns import Column, call_on_columns
from exactprob.explore.simulation.values.contents import ATOMS, CONTAINERS, whole
from exactprob.explore.simulation.values.histories import History, joined, length_of
from exactprob.explore.simulation.values.labels import Cells
from exactprob.explore.simulation.values.places import Members
from exactprob.explore.simulation.values.sets import note_order_seen
from exactprob.explore.simulation.values.standins import StandIn, attempt, is_a
from exactprob.explore.simulation.values.tables import Counts, as_set
from exactprob.explore.simulation.values.tallies import as_float
from exactprob.explore.simulation.values.uniforms import Symbol, extreme

_Arguments: TypeAlias = tuple[Value, ...]
_Named: TypeAlias = dict[str, Value]


_LONGEST_LISTED = 100_000


def _named(module: object, names: str) -> list[Value]:
    return [getattr(module, name) for name in names.split()]


_LISTED = _named(itertools, "product permutations combinations combinations_with_replacement")
# These only move their arguments about, or ask them what Python's operators ask.
_TRANSPARENT = {
    *_named(builtins, "len list tuple set frozenset dict enumerate zip range reversed iter next"),
    *_named(
        builtins, "sum min max sorted any all abs bool int float round divmod slice isinstance"
    ),
    *_named(builtins, "str repr format getattr setattr hasattr super object"),
    *_named(math, "floor ceil trunc"),
    *_named(operator, "add sub mul truediv neg lt le eq ne ge gt getitem itemgetter attrgetter"),
    *_named(collections, "deque Counter defaultdict OrderedDict"),
    *_LISTED,
    copy.copy,
    functools.partial,
    object.__new__,
    types.SimpleNamespace,
}

_BLIND_TO_ORDER = frozenset(_named(builtins, "len sorted sum min max any all set frozenset bool"))
_SIMPLE = frozenset(_named(builtins, "range min max abs int float round str bool"))

_PLAIN = frozenset((int, float, bool))

# These change nothing, and give a number or a text if they are given such.
_MEASURES = {
    *_named(builtins, "len sum min max abs int float round pow str repr format"),
    *_named(np, "sum mean average max min std var median sqrt abs round"),
    *_named(statistics, "mean fmean median stdev variance"),
}

# These read all of their first argument, and leave it as it is.
_CONSUMERS = {
    *_named(builtins, "list tuple set frozenset dict sum min max sorted"),
    *_named(statistics, "mean fmean"),
    *_named(math, "prod fsum"),
    *_named(np, "sum mean max min any all average"),
    collections.Counter,
    collections.deque,
}

_FOR_GENERATORS: dict[Value, Value] = {
    function: getattr(prelude, f"{function.__name__}_")
    for function in (any, all, next, zip, enumerate)
}

_CONSUMING_METHODS = ("join", "extend", "update")

# Python 3.14 cannot copy the iterators of itertools.
_WRITTEN_OUT = {
    map: prelude.map_,
    filter: prelude.filter_,
    functools.reduce: prelude.reduce_,
    **{
        getattr(itertools, name): getattr(prelude, name)
        for name in ("count", "cycle", "repeat", "chain", "islice", "takewhile", "accumulate")
    },
}


def _copied(history: History, kind: type = list) -> History:
    if history._role == "items":
        history._unanswered()
    twin = History(history._place)
    twin._length, twin._tail, twin._kind = history._length, history._tail, kind
    twin._counts, twin._folds = dict(history._counts), dict(history._folds)
    if (cells := history._cells) is not None:
        twin._cells, twin._role = Cells(cells.domain, cells.contents()), history._role
    twin._members = dict(history._members)
    return twin


_ON_A_HISTORY: dict[Value, Callable[..., Value]] = {
    **{fold: functools.partial(History._folded, fold=fold) for fold in (sum, max, min)},
    **{
        getattr(np, fold.__name__): functools.partial(History._folded_by_numpy, fold=fold)
        for fold in (sum, max, min)
    },
    **dict.fromkeys((np.mean, np.average, statistics.mean, statistics.fmean), History._mean),
    **dict.fromkeys((any, np.any), lambda x: any(x._items(Members.DISTINCT))),
    **dict.fromkeys((all, np.all), lambda x: all(x._items(Members.DISTINCT))),
    list: _copied,
    **dict.fromkeys((np.array, np.asarray), lambda x: _copied(x, np.ndarray)),
    set: as_set,
    sorted: lambda x: x._items(),
    collections.Counter: lambda x: Counts(_copied(x)),
    np.unique: lambda x: Counts(x, Members.DISTINCT)._unique(),
    np.sort: lambda x: np.array(x._items()),
}


def _is_in(function: Value, table: Value) -> bool:
    return type(function).__hash__ is not None and function in table


def is_surely_pure(function: Value) -> bool:
    """A quick test, which most calls pass."""
    return type(getattr(function, "__self__", None)) in CONTAINERS or _is_in(function, _TRANSPARENT)


def call_pure(function: Value, arguments: _Arguments, named: _Named) -> Value:
    if _is_in(function, _SIMPLE) and _PLAIN.issuperset(map(type, arguments)):
        return function(*arguments, **named)
    first = arguments[0] if arguments else None
    owner = getattr(function, "__self__", None)
    if type(owner) is set and name_of(function) == "pop":
        note_order_seen(owner)
    if type(first) is set and type(owner) is not set and not _is_in(function, _BLIND_TO_ORDER):
        note_order_seen(first)
    if type(owner) is str and not owner and type(first) is History and name_of(function) == "join":
        return attempt(first._folded, joined)
    if type(first) is Frame or (type(first) is list and any(map(is_face_down, first))):
        is_method = is_a(owner, (*CONTAINERS, str)) and name_of(function) in _CONSUMING_METHODS
        is_moved = type(first) is list and (function in (list, tuple) or is_a(owner, list))
        if (is_method or _is_in(function, _CONSUMERS)) and not is_moved:
            return instead(prelude.consume, function, *arguments, **named)
    if is_a(owner, CONTAINERS):
        return revealed(function(*arguments, **named))
    if function is len and len(arguments) == 1:
        return attempt(length_of, first)
    if Column in map(type, arguments):
        return call_on_columns(function, arguments, named)
    if (written := _written_out(function, arguments, named)) is not None:
        return instead(written, *arguments, **named)
    if type(first) is History and len(arguments) == 1 and _is_in(function, _ON_A_HISTORY):
        model = _ON_A_HISTORY[function]
        if function is sorted and set(named) == {"reverse"}:
            return sorted(first._items(), **named)
        if not named:
            return attempt(model, first) if function in _MEASURES else model(first)
    if (
        function in (min, max)
        and Symbol in map(type, arguments)
        and len(arguments) == 2
        and not named
    ):
        return extreme(function is min, *arguments)
    if function is float and len(arguments) == 1:
        return attempt(as_float, first)
    is_measure = _is_in(function, _MEASURES) or module_of(function) == "math" or type(owner) is str
    is_flag = name_of(function).startswith(("is", "starts", "ends"))
    if is_measure and not is_flag and all(map(_is_inert, (*arguments, *named.values()))):
        return attempt(_run, function, arguments, named)
    return _run(function, arguments, named)


def _is_inert(value: Value) -> bool:
    """Whether looking at it runs no code of the user's, and uses nothing up."""
    return type(value) in ATOMS or is_a(value, (StandIn, *CONTAINERS))


def _written_out(function: Value, arguments: _Arguments, named: _Named) -> Value:
    if function is iter and len(arguments) == 2:
        return prelude.until
    if _is_in(function, _FOR_GENERATORS) and not named.get("strict"):
        is_dealt = any(type(x) is list and any(map(is_face_down, x)) for x in arguments)
        if Frame in map(type, arguments) or (is_dealt and function in (zip, enumerate)):
            named.pop("strict", None)
            return _FOR_GENERATORS[function]
    return _WRITTEN_OUT[function] if _is_in(function, _WRITTEN_OUT) else None


def _run(function: Value, arguments: _Arguments, named: _Named) -> Value:
    if not _is_in(function, _TRANSPARENT) and not _only_picks_or_holds(function):
        arguments = tuple(map(whole, arguments))
        named = {name: whole(value) for name, value in named.items()}
    result = function(*arguments, **named)
    if is_a(result, tuple(_LISTED)):
        first = list(itertools.islice(result, _LONGEST_LISTED))
        return iter(first) if len(first) < _LONGEST_LISTED else itertools.chain(first, result)
    return revealed(result)


def _only_picks_or_holds(function: Value) -> bool:
    is_error = isinstance(function, type) and issubclass(function, BaseException)
    return is_error or type(function) in (operator.itemgetter, operator.attrgetter)
