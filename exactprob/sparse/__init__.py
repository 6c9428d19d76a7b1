"""Graphs and matrices in compressed sparse rows (CSR), and their tables of exact values."""
