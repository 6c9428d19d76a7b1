"""A typical solution to ruin in doubles, for trying `exactprob check`. It has two faults."""


def percent(a, b, c, d, p):
    playing, won = {a: 1.0}, 0.0
    for _ in range(200):
        before, playing = playing, {}
        for money, chance in before.items():
            for after, share in ((money - c, chance * p), (money + d, chance * (1 - p))):
                if after > a + b:
                    won += share
                elif after >= 0:
                    playing[after] = playing.get(after, 0) + share
    return int(100 * won)


if __name__ == "__main__":
    *whole, p = input().split()
    print(percent(*map(int, whole), float(p)))
