"""Penney's game: toss a coin until one of two patterns appears."""

import exactprob as ep


def comes_first(mine, theirs, heads="1/2", tails="1/2"):
    remembered = max(len(mine), len(theirs))

    def step(last):
        if not last.endswith((mine, theirs)):
            yield heads, (last + "H")[-remembered:]
            yield tails, (last + "T")[-remembered:]

    return ep.Chain("", step).probability(lambda last: last.endswith(mine))


for mine, theirs in [("HTT", "TTT"), ("THH", "HHT"), ("HHHHH", "TT")]:
    print(f"{mine} before {theirs}:", comes_first(mine, theirs))
print("THH before HHT, with a biased coin:", comes_first("THH", "HHT", "p", "1 - p"))
