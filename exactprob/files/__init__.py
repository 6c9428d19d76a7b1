"""Files as bytes and cells: decode them, split tables, and keep text as text."""
