"""Read, convert, round and print exact numbers."""
