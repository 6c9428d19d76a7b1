"""Tennis, with every point won with chance p. Each level's answer is a chance in the next."""

import exactprob as ep


def race(chance, to, lead, decider=None):
    """The chance to be first to `to` with a lead. A decider is played when both have `to`."""

    def step(score):
        mine, theirs = score
        if max(score) > to or (max(score) == to and abs(mine - theirs) >= lead):
            return []
        if mine == theirs == to:
            return [(decider, (to + 1, to)), (1 - decider, (to, to + 1))]
        return [(chance, deuce(mine + 1, theirs)), (1 - chance, deuce(mine, theirs + 1))]

    def deuce(mine, theirs):
        """With no decider, only the lead matters from here on, which keeps the game finite."""
        level = decider is None and lead == 2 and mine == theirs == to - 1
        return (mine - 1, theirs - 1) if level else (mine, theirs)

    return ep.Chain((0, 0), step).probability(lambda score: score[0] > score[1] and not step(score))


p = ep.symbol("p")
game = race(p, to=4, lead=2)
set_ = race(game, to=6, lead=2, decider=race(p, to=7, lead=2))
match = race(p, to=2, lead=1)(p=set_)

print("game:", game.text("factored"))
print("game at 2/3:", game(p="2/3"))
print("set at 55%:", ep.decimal(set_(p="55%"), 6))
print("match at 55%:", ep.decimal(match(p="55%"), 6))
