"""The rules for a table of rates: a list of edges, or a generator with or without its diagonal."""

from __future__ import annotations

import functools

from flint import fmpq

from exactprob.algebra.elements import polynomial
from exactprob.algebra.rings import RationalFunction
from exactprob.errors import InputError, brief
from exactprob.formats.tables import sums
from exactprob.formats.tables.draft import Draft, Spread, require_one_reading
from exactprob.formats.tables.listing import ChainTable, Listing, Move
from exactprob.formats.tables.rewards import Unread, read_rewards
from exactprob.formulas import calculus
from exactprob.formulas.chances import describe_quantity, quotient, total_of
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import Quantity
from exactprob.model.states import State
from exactprob.progress import track


def settle(draft: Draft) -> tuple[Listing, list[str]]:
    """Check every state, reachable or not. A jump from a state to itself changes nothing."""
    if draft.has_moves:
        raise InputError("rates are for a chain, and this table has moves")
    spreads = {state: spread for (state, _), spread in draft.spreads.items()}
    # If one row gives its diagonal, a 0 on that of another is a slip.
    has_diagonal = draft.is_matrix and any(state in row.targets for state, row in spreads.items())
    listing = Listing(has_moves=False, has_rates=True)
    rows: dict[State, tuple[list[object], list[State]] | None] = dict.fromkeys(draft.states)
    published: dict[object, object] = {}
    assumed: dict[str, None] = {}
    choices: dict[tuple[State, Move], list[Unread]] = {}
    for state, spread in track(spreads.items(), "checking the rates", len(spreads)):
        try:
            values, assumption = _checked(draft, state, spread, has_diagonal)
        except InputError as error:
            raise InputError(f"{spread.place}, state {brief(state)}: {error}") from None
        assumed[assumption] = None
        if jumps := [i for i, target in enumerate(spread.targets) if target != state]:
            rates = [sums.publish(values[i], published, listing) for i in jumps]
            rows[state] = rates, [spread.targets[i] for i in jumps]
        if cells := draft.rewards.get((state, None)):
            # A loop may earn a reward, but the diagonal is no transition.
            choices[state, None] = [
                Unread(sums.publish(rate, published, listing), target, cell)
                for rate, target, cell in zip(values, spread.targets, cells, strict=True)
                if not _is_negative(rate)
            ]
    listing.table = ChainTable(rows)
    if choices:
        listing.read_rewards = functools.partial(read_rewards, choices, draft.has_semicolons)
    return listing, list(filter(None, assumed))


def _checked(
    draft: Draft, state: State, spread: Spread, has_diagonal: bool
) -> tuple[list[Quantity], str]:
    """A row's values with floats read as meant, and the note that this needs."""
    written = [draft.values[number] for number in spread.chances]
    for number, target in zip(spread.chances, spread.targets, strict=True):
        rate, given = draft.values[number], draft.given[number]
        if isinstance(given, str):
            require_one_reading("the rate", given, draft.has_semicolons)
        if isinstance(rate, Piecewise) and any(isinstance(x, float) for _, x in rate.cases):
            raise InputError(f"the rate to {brief(target)} is infinite")
        if target == state:
            # In a list of edges a positive loop is a jump, and a negative one is the diagonal.
            has_diagonal |= _is_negative(rate)
        elif _is_negative(rate):
            raise InputError(f"the rate to {brief(target)}, {describe_quantity(rate)}, is negative")
    meant = sums.as_meant(draft, spread.chances)
    if not has_diagonal or meant.total == 0:
        return meant.values, "" if meant.values == written else meant.assumption
    total = total_of(written)
    pairs = zip(written, spread.targets, strict=True)
    leaving = total_of([rate for rate, target in pairs if target != state])
    # A diagonal that was summed in doubles has their noise. One that was typed has none.
    is_computed = any(map(draft.meant, spread.chances))
    is_noise = leaving != 0 and sums.is_near(
        quotient(total_of([leaving, total]), leaving), 1, sums.NOISE
    )
    if total == 0 or (is_computed and is_noise):
        return written, ""
    needed = calculus.times(leaving, fmpq(-1))
    hint = ". If each column holds one state's rates, use --transpose or transpose=True"
    raise InputError(
        f"the diagonal must be {describe_quantity(needed)}, minus the sum of the other rates, not "
        f"{describe_quantity(total_of([total, needed]))}; mend it, or leave out the whole diagonal"
        f"{hint if _columns_balance(draft) else ''}"
    )


def _is_negative(rate: Quantity) -> bool:
    """Symbols are positive here, so a formula is negative if its terms' signs say so."""
    value = rate.sole_value() if isinstance(rate, Piecewise) else rate
    if not isinstance(value, RationalFunction):
        return value is not None and bool(value < 0)
    above, below = (
        {c > 0 for c in polynomial(part).coeffs() if c} for part in (value.num, value.den)
    )
    return len(above) == len(below) == 1 and above != below


def _columns_balance(draft: Draft) -> bool:
    return draft.is_matrix and all(total == 0 for total in sums.column_totals(draft))
