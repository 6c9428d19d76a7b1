"""Games given as tables: files, matrices and lists of edges.

A table's layout is settled first, its cells are then read into a `Draft` under that layout, and
the rules for row sums turn the draft into a `Listing`.
"""

from exactprob.builders.tables.files import read_file
from exactprob.builders.tables.listing import Listing
from exactprob.builders.tables.memory import read_edges, read_matrix

__all__ = ["Listing", "read_edges", "read_file", "read_matrix"]
