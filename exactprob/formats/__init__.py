"""Games and answers as judge text, batches of rows, and documents."""
