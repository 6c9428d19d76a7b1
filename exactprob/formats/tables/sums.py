"""The rules for rows that do not sum to exactly 1."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flint import fmpq

from exactprob.errors import InputError, brief
from exactprob.files.doubles import SIMPLE_DENOMINATOR
from exactprob.formats.tables.cells import rough_size
from exactprob.formats.tables.draft import Draft
from exactprob.formats.tables.listing import ChainTable, Listing, Move, Pairs
from exactprob.formats.tables.rewards import Unread, read_rewards
from exactprob.formulas.chances import describe_quantity, quotient, require_distribution, total_of
from exactprob.formulas.piecewise import Piecewise, Symbolic
from exactprob.formulas.reading import Quantity
from exactprob.model.states import State
from exactprob.numbers.exact import from_flint
from exactprob.numbers.rounding import decimal
from exactprob.progress import track

NOISE = fmpq(1, 10**12)
# How far chances that were rounded for print may sum from their whole.
ROUNDING = fmpq(1, 40)

_WHOLES = (1, 100)
_LONGEST_SUM = 60
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_AS_FRACTIONS = "long decimals were read as the simplest fractions that round to them"
_AS_MEANT = "long floats were read as the simplest fractions within 1e-12 of their size"
_AS_BINARY = "long floats that are near no simple fraction were read as their binary values"
_AS_NOISE = "chances within 1e-12 of their sum were scaled to it"
_AS_PERCENTAGES = "every row sums to 100, so the chances were read as percentages"
_IF_RATES = ". If these are rates, use --rates or rates=True"

_Row = tuple[int, ...]


class _Weights(NamedTuple):
    values: list[Quantity]
    total: Quantity
    assumption: str = ""


def is_near(total: Quantity, whole: int, tolerance: fmpq) -> bool:
    return isinstance(total, fmpq) and abs(total - whole) <= whole * tolerance


def are_counts(values: Iterable[Quantity]) -> bool:
    return all(isinstance(value, fmpq) and value.q == 1 for value in values)


def settle(draft: Draft, normalise: bool) -> tuple[Listing, list[str]]:
    """Check every state, reachable or not. Rows with the same chances are checked once."""
    if draft.gap:
        raise InputError(f"{draft.gap}: the chance is missing{_IF_RATES}")
    firsts: dict[_Row, tuple[State, Move]] = {}
    for key, spread in draft.spreads.items():
        firsts.setdefault(tuple(spread.chances), key)
    rows = {row: _weigh(draft, row) for row in track(firsts, "adding chances", len(firsts))}
    totals = [weights.total for weights in rows.values() if weights.values]
    are_hundreds = bool(totals) and all(is_near(total, 100, NOISE) for total in totals)
    whole = 100 if are_hundreds and not draft.may_hold_rates else 1
    if draft.is_matrix and not all(is_near(total, whole, NOISE) for total in totals):
        _require_rows_as_sources(draft, totals, normalise)
    listing = Listing(draft.has_moves, opponents=frozenset(draft.opponents), unowned=draft.unowned)
    distributions: dict[_Row, list[object]] = {}
    published: dict[object, object] = {}
    for row, (state, move) in track(firsts.items(), "checking the chances", len(firsts)):
        try:
            _require_one_unit(draft, row, rows[row].total)
            chances = _distribution(draft, rows[row], whole, normalise)
        except InputError as error:
            place = draft.spreads[state, move].place
            named = f", move {brief(move)}" if draft.has_moves else ""
            is_rounded = is_near(rows[row].total, 1, ROUNDING)
            hint = "" if draft.has_moves or is_rounded else _IF_RATES
            raise InputError(f"{place}, state {brief(state)}{named}: {error}{hint}") from None
        distributions[row] = [publish(chance, published, listing) for chance in chances]
    listing.table = (
        _move_table(draft, distributions) if draft.has_moves else _chain_table(draft, distributions)
    )
    if draft.rewards:
        _attach_rewards(listing, draft, distributions)
    return listing, _assumptions(list(rows.values()), whole, normalise)


def _attach_rewards(
    listing: Listing, draft: Draft, distributions: dict[_Row, list[object]]
) -> None:
    choices = {
        key: list(map(Unread, distributions[tuple(chances)], targets, draft.rewards.get(key, ())))
        for key, (_, chances, targets) in draft.spreads.items()
    }
    listing.read_rewards = functools.partial(read_rewards, choices, draft.has_semicolons)


def _chain_table(draft: Draft, distributions: dict[_Row, list[object]]) -> ChainTable:
    """A state that leads only to itself is final."""
    rows: dict[State, tuple[list[object], list[State]] | None] = dict.fromkeys(draft.states)
    for (state, _), (_, chances, targets) in draft.spreads.items():
        if targets.count(state) < len(targets):
            rows[state] = distributions[tuple(chances)], targets
    return ChainTable(rows)


def _move_table(
    draft: Draft, distributions: dict[_Row, list[object]]
) -> dict[State, dict[Move, Pairs]]:
    table: dict[State, dict[Move, Pairs]] = {state: {} for state in draft.states}
    for (state, move), (_, chances, targets) in draft.spreads.items():
        table[state][move] = list(zip(distributions[tuple(chances)], targets, strict=True))
    for state, moves in table.items():
        if all(pair[1] == state for pairs in moves.values() for pair in pairs):
            moves.clear()
    return table


def _weigh(draft: Draft, row: Sequence[int]) -> _Weights:
    """A row's chances, without the errors of doubles if it then adds up."""
    unrounded = _unrounded(draft, row)
    is_whole = unrounded.total in _WHOLES
    if is_whole:
        # Noise can cancel, as in 0.6000000000000001 and 0.3999999999999999. Text is left alone.
        has_floats = any(isinstance(draft.given[number], float) for number in row)
        if not has_floats or all(map(_is_simple, unrounded.values)):
            return unrounded
    meant = as_meant(draft, row)
    if meant.total not in _WHOLES or (is_whole and meant.assumption != _AS_MEANT):
        return unrounded
    return meant


def _is_simple(value: Quantity) -> bool:
    return isinstance(value, fmpq) and value.q <= SIMPLE_DENOMINATOR


def _unrounded(draft: Draft, row: Sequence[int]) -> _Weights:
    written = [draft.values[number] for number in row]
    as_written = _Weights(written, total_of(written))
    fractions = [draft.unrounded(number) for number in row]
    changed = [
        new for new, old in zip(fractions, written, strict=True) if new is not old and new != old
    ]
    if not changed or (total := total_of(fractions)) not in _WHOLES:
        return as_written
    # Decimals that add up as they stand give way only to fractions that can be no accident.
    if as_written.total == total and not all(map(_is_simple, changed)):
        return as_written
    return _Weights(fractions, total, _AS_FRACTIONS)


def as_meant(draft: Draft, row: Sequence[int]) -> _Weights:
    values: list[Quantity] = []
    cases = set()
    for number in row:
        written, unrounded = draft.values[number], draft.unrounded(number)
        if meant := draft.meant(number):
            values.append(meant.value)
            cases.add(meant.case)
        else:
            # Some doubles print with 15 digits by accident, and only seem to be typed.
            values.append(unrounded if _is_simple(unrounded) else written)
    assumption = _AS_BINARY if "binary" in cases else _AS_MEANT if cases else _AS_FRACTIONS
    return _Weights(values, total_of(values), assumption)


def _require_one_unit(draft: Draft, row: Sequence[int], total: Quantity) -> None:
    """Refuse to scale 75% beside 25, or 1,500 beside 500, as their ratio is in doubt."""
    if total == 1 or is_near(total, 1, ROUNDING):
        return
    texts = [text for number in row if isinstance(text := draft.given[number], str)]
    bare = next((text for text in texts if "%" not in text and rough_size(text) > 1), None)
    if bare and any(text.endswith("%") for text in texts):
        raise InputError(f"{brief(bare)} stands beside percentages; give it a percent sign")
    if not any(map(str.isdigit, texts)) or is_near(total, 100, ROUNDING):
        return
    for parts in filter(None, map(_THOUSANDS.fullmatch, texts)):
        if parts[1] == "," or draft.has_semicolons:
            raise InputError(
                f"{brief(parts[0])} may have a decimal mark or a thousands mark; leave a "
                "thousands mark out, or add a fourth decimal"
            )


def _distribution(draft: Draft, weights: _Weights, whole: int, normalise: bool) -> list[Quantity]:
    values, total = weights.values, weights.total
    if not values and not draft.has_moves:
        return values
    if total == 1 or any(isinstance(value, fmpq) and value < 0 for value in values):
        require_distribution(values)
        return values
    if total != 0 and (normalise or is_near(total, whole, NOISE)):
        return [quotient(value, total) for value in values]
    raise InputError(f"the chances sum to {_short(total)}, not 1{_advice(draft, total)}")


def _short(total: Quantity) -> str:
    text = describe_quantity(total)
    if not isinstance(total, fmpq):
        return text if len(text) <= _LONGEST_SUM else f"{text[:_LONGEST_SUM]}..."
    rounded = decimal(from_flint(total))
    if len(text) > _LONGEST_SUM // 2:
        return f"about {rounded}" if len(rounded) <= _LONGEST_SUM else f"about {rounded[:20]}..."
    return text if total.q == 1 else f"{text} ({rounded})"


def _advice(draft: Draft, total: Quantity) -> str:
    """Scaling is advised only for rounded chances and counts. Elsewhere it would hide a slip."""
    if draft.may_hold_rates and not is_near(total, 1, ROUNDING):
        return ""
    if total != 0 and are_counts(draft.values):
        return ". If these are counts, scale them with --normalise or normalise=True"
    if is_near(total, 1, ROUNDING) or is_near(total, 100, ROUNDING):
        return ". If they were rounded, scale them with --normalise or normalise=True"
    return ""


def column_totals(draft: Draft) -> list[Quantity]:
    columns: dict[State, list[Quantity]] = defaultdict(list)
    for spread in draft.spreads.values():
        for number, target in zip(spread.chances, spread.targets, strict=True):
            columns[target].append(draft.values[number])
    return [total_of(column) for column in columns.values()]


def _require_rows_as_sources(draft: Draft, row_totals: list[Quantity], normalise: bool) -> None:
    """Refuse a matrix whose columns are the distributions, as scaling it gives another game."""
    totals = column_totals(draft)
    for whole in _WHOLES:
        is_exact = all(total == whole or is_near(total, whole, NOISE) for total in totals)
        rows_are_near = all(is_near(total, whole, ROUNDING) for total in row_totals)
        is_rough = all(is_near(total, whole, ROUNDING) for total in totals)
        if normalise and are_counts(draft.values) and (whole == 1 or not is_exact):
            continue
        if (is_exact and not (normalise and rows_are_near)) or (is_rough and not rows_are_near):
            raise InputError(
                f"the rows do not sum to {whole}, but the columns do. If each column holds the "
                "chances from one state, use --transpose or transpose=True; if that is given, "
                "leave it out"
            )


def publish(chance: Quantity, published: dict[object, object], listing: Listing) -> object:
    """A chance in the form that users give. Equal chances share one object."""
    key = (int(chance.p), int(chance.q)) if isinstance(chance, fmpq) else chance
    if key not in published:
        published[key] = from_flint(chance) if isinstance(chance, fmpq) else Symbolic(chance)
        if isinstance(chance, Piecewise):
            listing.symbols.update(chance.symbols)
    return published[key]


def _assumptions(rows: list[_Weights], whole: int, normalise: bool) -> list[str]:
    assumed = list(dict.fromkeys(weights.assumption for weights in rows if weights.assumption))
    if not normalise and whole == 100:
        assumed.append(_AS_PERCENTAGES)
    if not normalise and any(weights.values and weights.total != whole for weights in rows):
        assumed.append(_AS_NOISE)
    return assumed
