"""Games given as tables: files, matrices, lists of edges and graphs.

A table's layout is settled first, its cells are then read into a `Draft` under that layout, and
the rules for row sums, or for rates, turn the draft into a `Listing`.
"""

from exactprob.formats.tables.files import read_file
from exactprob.formats.tables.listing import Listing
from exactprob.formats.tables.memory import read_edges, read_matrix

__all__ = ["Listing", "read_edges", "read_file", "read_matrix"]
