"""Small programs that draw, made from a seed. Each ends on every path, and raises nothing."""

import random
import re
import textwrap

HEAD = """\
import math
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

G = 1
LOG = []
TABLE = {0: 2, 1: 0, 2: 1}


@dataclass
class Box:
    n: int = 0
    items: list = field(default_factory=list)

    def add(self, k):
        self.n += k
        self.items.append(k)
        return self.n


class Guard:
    entered = 0

    def __init__(self, box):
        self.box = box

    def __enter__(self):
        Guard.entered += 1
        return self.box

    def __exit__(self, kind, error, trace):
        self.box.n += 1
        return kind is KeyError


def bump(k):
    global G
    G += k
    return G


def push(items, k):
    items.append(k)
    return len(items)


def die(n=3):
    return random.randint(1, n)


def tosses(left):
    if left == 0 or random.random() < 0.25:
        return 0
    return 1 + tosses(left - 1)


def stream(n):
    for i in range(n):
        yield i + random.randrange(2)
"""
START = """\
a, b, c = 0, 1, 2
xs, ys, zs = [1], [0, 2], []
s, seen, d = "", set(), {}
box = Box()
other = <box|Box(1)>
ys = <xs|ys|ys>
deck = [0, 1, 1, 2]
def inner(k):
    nonlocal c
    c += k
    return c - a
"""
# $x is a choice from rule x, and <a|b> is a or b.
DRAWS = [
    *("random.randint(0, 2)", "random.randrange(3)", "random.randrange(2)", "die()", "die(2)"),
    *("random.choice([0, 1, 1])", "random.choice((2, 0, 1))", "random.choice($list)"),
    *("random.choices([0, 1, 3], [1, 2, 1])[0]", "random.choices([1, 2], cum_weights=[1, 4])[0]"),
    *("int(random.random() * 2)", "math.floor(random.uniform(-1, 1))", "tosses(2)"),
    *("(random.random() <<|>=> <0.25|0.5|0.75>)", "sum(stream(2))", "random.getrandbits(1)"),
    *("sum(random.sample(deck, 2))", "max(random.choices(range(2), k=2))"),
    *("len({random.randrange(3) for _ in range(2)})", "(die() == die())"),
    *("sorted([die(2), die(2)])[0]", "random.randrange(-2, 3, 2)"),
]
RULES = {
    "var": ["a", "b", "c"],
    "k": ["0", "1", "2", "3"],
    "list": ["xs", "ys"],
    "place": ["$var", "$var", "$var", "G", "box.n", "other.n", "$list[<0|-1>]"],
    "int": [
        *["$var", "$k", "$draw"] * 6,
        *("$place", "$place", "($int <+|-> $int)", "($int <+|-|*> $int)", "($int % <2|3>)"),
        *("($int // 2)", "abs($int)", "-$var", "<min|max>($int, $int)", "int($test)"),
        *("($int if $test else $int)", "($int <and|or> $int)", "($var := $int)"),
        *("len(<xs|ys|zs|s|seen|d|LOG|box.items>)", "<sum|max|min>($list)", "sum(<zs|box.items>)"),
        *("<xs|zs>.count($k)", "len(set(<xs|zs>))", "sorted($list)[<0|-1>]", "s.count('H')"),
        *("d.get($int, 0)", "TABLE[$int % 3]", "bump($int)", "push(<xs|zs>, $int)", "deck[$k]"),
        *("<box|other>.add($int)", "inner($int)", "(lambda k: k + $var)($int)", "Guard.entered"),
        *("sum(x <+|*> $var for x in $list if x != $k)", "max(Counter($list).values())"),
        *("sum(d.values())", "deck.index($k % 3)", "sum(zs[-2:])", "max(zs, default=0)"),
    ],
    "test": [
        *["$int $relation $int", "$var $relation $k", "$draw $relation $int"] * 2,
        *("$int $relation $int $relation $int", "($test <and|or> $test)", "(not $test)"),
        *("$int <in|not in> <xs|zs|seen|d>", "'<HT|HH|T>' in s", "s.endswith('<H|TH>')"),
        *("s[-2:] == 'HT'", "zs[-2:] == [1, 1]", "xs is ys", "bool(<zs|s|seen>)", "xs == ys"),
        *("<any|all>(x > $k for x in <xs|zs|stream(2)>)", "$var % 2 == 0", "box == other"),
    ],
    "relation": ["==", "==", "!=", "<", "<=", ">", ">="],
    "simple": [
        *["$place = $int", "$place <+|+|-|*>= $int", "$var += $draw", "$var = $draw"] * 2,
        *["<xs|ys|zs|zs|LOG>.append(<$int|$draw>)", "s += <'H'|random.choice('HT')>"] * 2,
        *("$var, $var = $int, $int", "$var = $place = $int", "$var += 1", "ys = <xs|xs[:]>"),
        *("$list += [$int]", "xs = xs + [$int]", "$list.<sort|reverse>()", "zs.<sort|clear>()"),
        *("seen.<add|add|discard>(<$int|$draw>)", "d[$int] = $int", "other = <box|Box($var)>"),
        *("random.shuffle(deck)", "deck.append(deck.pop(0))", "print('at', $int, f'{$var}')"),
        *("s += 'HT'[$int % 2]", "s = f'{s}{int($var)}'", "zs.extend([$draw for _ in range(2)])"),
        *("$var, *zs = $list", "zs = [x + $k for x in <xs|zs>]", "$list.insert(0, $int)"),
        *("if zs:\n    $var = zs.pop(<|0>)", "if 1 in zs:\n    zs.remove(1)"),
        "if $test:\n    return $result",
        "$var = $draw\nd[$var] = d.get($var, 0) + 1",
        "u = random.random()\n$var += 1 if u < 0.25 else 2 if u < 0.75 else int(4 * u)",
    ],
    "compound": [
        *["if $test:\n$block", "if $test:\n$block\nelse:\n$block"] * 2,
        *["for <_|_|$var> in range(<2|3>):\n$loop"] * 3,
        "for $var in <xs[:2]|stream(2)|deck[:2]>:\n$loop\nelse:\n$block",
        "for i, $var in enumerate(tuple($list)[:2]):\n$loop",
        "n@ = 0\nwhile n@ < 3 and $test:\n    n@ += 1\n$loop",
        "n@ = 0\nwhile (n@ := n@ + 1) < 3:\n$loop\nelse:\n$block",
        "try:\n$block\nfinally:\n$block",
        "try:\n    $var = TABLE[$int]\n$block\nexcept KeyError:\n$block\nelse:\n$block",
        "try:\n    $var = 6 // $int\nexcept ZeroDivisionError:\n$block",
        "with Guard(<box|other>) as other:\n    $var += TABLE[$int]\n$block",
        "match $int:\n    case 0:\n        $var += 1\n    case 1 | 2 if $test:\n        $var = $int"
        "\n    case $var:\n        pass",
        "match <xs|zs>:\n    case [$var]:\n        pass\n    case [_, *_, $var]:\n        G += 1",
    ],
    "result": [
        *["$int", "$var", "$var + $var", "a + 2 * b - c"] * 2,
        *("$test", "($var, $int)", "<s|tuple(xs)|tuple(sorted(zs))>", "$var / 4", "len(zs) + G"),
        "(a, b, c, G, box.n, tuple(ys))",
    ],
}
# One trial of a long loop works on three numbers, so that it can be enumerated alone.
TRIAL_RULES = RULES | {
    "draw": [draw for draw in DRAWS if not re.search("list|deck", draw)],
    "int": ["$k", "$draw", "$draw", "$draw", "$var % 2", "int($test)"],
    "test": [*["$draw $relation $k"] * 4, "$var $relation <1|3|9>", "$var % 2 == 0"],
    "simple": [*["$var <+|+|->= $int"] * 4, "$var += 1", "$var = $int", "c = max(c, $draw)"],
    "compound": ["if $test:\n$block", "if $test:\n$block\nelse:\n$block"],
    "result": ["$var", "$var", "a + b", "a - 2 * c", "a / 16", "$var > 5", "$var % 3", "a * b"],
}


class _Writer:
    def __init__(self, seed, rules):
        self.random, self.loops = random.Random(seed), 0
        # Each program favours a few forms, so that they meet each other.
        self.rules = {
            name: forms + self.random.choices(forms, k=3) * (len(forms) // 6)
            for name, forms in ({"draw": DRAWS} | rules).items()
        }

    def text(self, form, depth=0):
        form = re.sub(r"<(<?[^<> ][^<>]*?\|[^<>]*?|[<|]\|?(?:>=|0))>", self._either, form)
        self.loops += "@" in form
        form = form.replace("@", str(self.loops))
        return re.sub(r"\$([a-z]+)", lambda found: self._rule(found[1], depth), form)

    def _either(self, found):
        return self.random.choice(found[1].split("|"))

    def _rule(self, name, depth):
        if name in ("block", "loop"):
            lines = [self.statement(depth + 1) for _ in range(self.random.randint(1, 2))]
            if name == "loop" and self.random.random() < 0.4:
                jump = self.text("if $test:\n    <break|continue>", depth + 1)
                lines.insert(self.random.randint(0, len(lines)), jump)
            return indented("\n".join(lines))
        is_deep = name == "int" and self.random.random() < depth / 4
        form = self.random.choice(["$var", "$k"] if is_deep else self.rules[name])
        text = self.text(form, depth + (name == "int"))
        return f"({text})" if name == "test" else text

    def statement(self, depth=0):
        is_compound = self.random.random() < 0.45 - 0.2 * depth
        return self._rule("compound" if is_compound else "simple", depth)


def indented(text):
    return textwrap.indent(text, "    ")


def program(seed):
    """It defines main()."""
    writer = _Writer(seed, RULES)
    body = [writer.statement() for _ in range(writer.random.randint(2, 5))]
    lines = ["global G", writer.text(START), *body, writer.text("return $result")]
    return f"{HEAD}\n\ndef main():\n" + indented("\n".join(lines)) + "\n"


def trials(seed):
    """Its main() does as TRIALS calls of trial(), from (0, 0, 0), and then result() would."""
    writer = _Writer(seed, TRIAL_RULES)
    body = "\n".join(writer.statement(1) for _ in range(writer.random.randint(1, 2)))
    result = writer.text("return $result")
    loop = f"a = b = c = 0\nfor _ in range(TRIALS):\n{indented(body)}\n{result}"
    parts = (
        f"TRIALS = {writer.random.randint(16, 18)}",
        f"def trial(a, b, c):\n{indented(body)}\n    return a, b, c",
        f"def result(a, b, c):\n{indented(result)}",
        f"def main():\n{indented(loop)}\n",
    )
    return "\n\n\n".join((HEAD, *parts))
