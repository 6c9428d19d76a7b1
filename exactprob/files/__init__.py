"""Files as bytes and cells: read tables, escape text, draw charts, write safely."""
