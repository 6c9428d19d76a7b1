"""Search a problem's inputs for failures, knowing nothing of its game but the ranges."""
