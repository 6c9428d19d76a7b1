"""Games as contest problems: their catalogue, judge text and batches of rows."""
