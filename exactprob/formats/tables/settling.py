"""Turn a draft into a listing, by the rules for chances or those for rates."""

from __future__ import annotations

from typing import NamedTuple

from exactprob.errors import InputError, note
from exactprob.formats.tables import rates, sums
from exactprob.formats.tables.draft import Draft
from exactprob.formats.tables.listing import Listing


class Units(NamedTuple):
    """What a table's numbers are: chances, relative weights or rates."""

    normalise: bool = False
    rates: bool = False

    def finish(self, draft: Draft) -> Listing:
        """The listing, with one note for all that was assumed."""
        if self.rates and self.normalise:
            raise InputError("rates are not scaled; leave out --normalise or normalise=True")
        listing, assumed = rates.settle(draft) if self.rates else sums.settle(draft, self.normalise)
        if draft.notes or assumed:
            note("; ".join(draft.notes + assumed))
        return listing

    def fit(self, draft: Draft) -> bool:
        """Whether the numbers are sound as they stand."""
        try:
            rates.settle(draft) if self.rates else sums.settle(draft, normalise=False)
        except InputError:
            return False
        return True
