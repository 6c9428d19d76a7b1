"""The time that one operation on large numbers takes."""


def add_seconds(bits: float) -> float:
    """The estimated time of one step that is linear in the size of its numbers."""
    return 2e-7 + bits * 3e-11


def multiply_seconds(bits: float) -> float:
    """The estimated time of one product of numbers of this size."""
    return float(2e-7 + min(5e-12 * bits**1.5, 1e-8 * bits))
