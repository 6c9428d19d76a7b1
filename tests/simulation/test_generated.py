"""Generated programs give what plain enumeration gives, with each reduction on and off."""

import types

import generated_programs
import pytest
from plain_enumeration import TooManyPaths, enumerated

import exactprob as ep
from exactprob.explore.simulation.simulation import Simulation
from exactprob.explore.simulation.values.places import REDUCTIONS

SWITCHES = [(), REDUCTIONS, *((name,) for name in REDUCTIONS)]


def first_small(write, seed, most_paths):
    """The first of a seed's programs that has several results and can be enumerated."""
    for attempt in range(100):
        text = write(f"{seed}/{attempt}")
        try:
            expected = enumerated(text, most_paths)
        except TooManyPaths:
            continue
        if len(expected) > 1:
            return text, expected
    raise AssertionError("no program is small enough")


def loaded(file):
    module = types.ModuleType(__name__)
    exec(compile(file.read_text(), str(file), "exec"), vars(module))
    return module


def compare(main, expected):
    found = ep.from_simulation(main)
    if not any(isinstance(value, (str, tuple)) for value in expected):
        mean = sum(value * chance for value, chance in expected.items())
        variance = sum((value - mean) ** 2 * chance for value, chance in expected.items())
        assert (found.mean, found.variance) == (mean, variance)
    table = {line.value: line.pmf for line in found.table() if line.pmf}
    if sum(table.values()) < 1:  # A total that seems to have no bound is listed over 99%.
        table = {line.value: line.pmf for line in found.table(max(expected)) if line.pmf}
    assert table == expected


@pytest.fixture
def check(tmp_path, monkeypatch):
    def run(text, expected):
        (file := tmp_path / "program.py").write_text(text)
        main = loaded(file).main
        for off in SWITCHES:
            print("switched off:", off, "in", text[text.index("def main") :])
            monkeypatch.setattr(Simulation, "off", off)
            compare(main, expected)

    return run


@pytest.mark.parametrize("seed", range(12))
def test_a_generated_program(check, seed):
    check(*first_small(generated_programs.program, seed, 100))


@pytest.mark.parametrize("seed", range(2))
def test_a_generated_loop_of_trials(check, seed):
    check(*first_small(generated_programs.trials, seed, 300))
