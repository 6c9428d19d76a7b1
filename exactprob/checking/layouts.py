"""Test data for problem setters, in the layouts of the common judges."""

from __future__ import annotations

import functools
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from exactprob.checking import kattis
from exactprob.checking.report import counted
from exactprob.checking.tolerances import Tolerance
from exactprob.checking.values import value_of
from exactprob.errors import InputError, UndefinedError, note
from exactprob.output.writing import require_free, unwritable
from exactprob.problems.problem import Problem
from exactprob.problems.space import Inputs
from exactprob.progress import track

_PLACES = 12
# An answer is this much finer than the tolerance, so that its rounding uses up none of it.
_MARGIN = 10**6
# Judges read answers as doubles, to which anything smaller is 0.
_DEEPEST_PLACE = 330
_SAMPLES = 3
_INPUT_SHOWN = 60
_DATA = {"kattis": "data/*/*.in", "oj": "test/*.in", "polygon": "tests/*[0-9]"}


class _AnsweredCase(NamedTuple):
    family: str
    input: str
    answer: str


class Target(NamedTuple):
    """Where test data goes, and the problem's name there."""

    name: str
    layout: str
    folder: Path
    overwrite: bool


def write_cases(
    problem: Problem,
    cases: Sequence[tuple[str, Inputs]],
    answer_text: Callable[[Inputs, int], str],
    tolerance: Tolerance | None,
    places: int | None,
    target: Target,
) -> int:
    """Write each (family, inputs) that has an answer, and return how many there were.

    There is a tolerance if some answer has decimals. Without `places`, they have as many
    places as it needs.
    """
    name, layout, folder, overwrite = target
    if tolerance is not None and tolerance.largest_whole is not None and places == 0:
        raise InputError("with 0 places a judge cannot tell the decimals from the whole answers")

    def answer(inputs: Inputs) -> str:
        if places is None and tolerance is not None and (tolerance.absolute or tolerance.relative):
            text_with = functools.partial(answer_text, inputs)
            return _fine_answer(text_with, tolerance.absolute, tolerance.relative)
        return answer_text(inputs, _PLACES if places is None else places)

    answered = _answered(problem, cases, answer)
    texts = _files(answered, layout)
    judged = None if tolerance is None else _widened(tolerance, places)
    try:
        if layout == "kattis":
            texts |= kattis.files(problem, name, judged, folder)
        _write(texts, folder, overwrite)
    except OSError as error:
        raise unwritable(folder, error) from None
    if layout != "kattis" and judged is not None:
        values = (value_of(word) for case in answered for word in case.answer.split())
        note(judged.advice(layout, has_words=not all(isinstance(x, Fraction) for x in values)))
    _note_other_inputs(texts, layout, folder)
    return len(answered)


def _fine_answer(text_with: Callable[[int], str], absolute: Fraction, relative: Fraction) -> str:
    """A value that shows as 0 may only be tiny, so it is asked for with more and more places."""
    places = _PLACES
    while True:
        text = text_with(places)
        values = [abs(Fraction(word)) for word in re.findall(r"\b[0-9]\.[0-9]+", text)]
        # Values from 10 up have no less room than 10 itself.
        allowed = [max(absolute, relative * value) for value in [*values, Fraction(10)]]
        needed = _places_for(min(room for room in allowed if room))
        if 0 in allowed and places < _DEEPEST_PLACE:
            places = max(needed, min(2 * places, _DEEPEST_PLACE))
        elif needed > places:
            places = needed
        else:
            return text if needed == places else text_with(needed)


def _places_for(allowed: Fraction) -> int:
    places = _PLACES
    while allowed * 10**places < _MARGIN:
        places += 1
    return places


def _widened(tolerance: Tolerance, places: int | None) -> Tolerance:
    """The answers' own rounding must not use up the tolerance, so it grows with few places."""
    absolute, relative = tolerance.absolute, tolerance.relative
    if places is None and not (absolute or relative):
        places = _PLACES
    if places is None or absolute * 10**places >= 1:
        return tolerance
    note(f"answers with {places} places need an absolute tolerance of 1e-{places}, so it is that")
    unit = Fraction(1, 10**places)
    return tolerance._replace(absolute=unit, relative=unit if relative == absolute else relative)


def _answered(
    problem: Problem, cases: Sequence[tuple[str, Inputs]], answer: Callable[[Inputs], str]
) -> list[_AnsweredCase]:
    answered, skips = [], []
    for family, inputs in track(cases, "answering the cases", len(cases)):
        text = problem.text(inputs)
        try:
            answered.append(
                _AnsweredCase(family, text + "\n" if text or inputs else "", answer(inputs))
            )
        except UndefinedError as error:
            shown = text if len(text) <= _INPUT_SHOWN else text[:_INPUT_SHOWN] + "..."
            skips.append(f"{' '.join(shown.split())}: {error}")
    if not answered:
        raise InputError(f"no case has an answer. For {skips[0]}" if skips else "there is no case")
    if skips:
        note(f"skipped {counted(len(skips))} with no answer, such as {skips[0]}")
    return answered


def _files(cases: Sequence[_AnsweredCase], layout: str) -> dict[str, str]:
    """The text of each file of test data, by its path."""
    samples = {number for number, case in enumerate(cases, 1) if case.family == "sample"}
    samples = samples or set(range(1, min(_SAMPLES, len(cases)) + 1))
    texts = {}
    for number, case in enumerate(cases, 1):
        groups = ["sample" if number in samples else "secret"]
        if len(samples) == len(cases):  # Kattis needs a secret case, even if there is one case.
            groups.append("secret")
        words = "-".join(re.findall(r"\w+", case.family, re.ASCII))
        stem = f"{number:0{max(3, len(str(len(cases))))}}-{words}"
        for input_path, answer_path in _paths(layout, number, stem, groups):
            texts[input_path], texts[answer_path] = case.input, case.answer
    return texts


def _paths(layout: str, number: int, stem: str, groups: Sequence[str]) -> list[tuple[str, str]]:
    if layout == "oj":
        return [(f"test/{stem}.in", f"test/{stem}.out")]
    if layout == "polygon":
        return [(f"tests/{number:02}", f"tests/{number:02}.a")]
    return [(f"data/{group}/{stem}.in", f"data/{group}/{stem}.ans") for group in groups]


def _write(texts: dict[str, str], folder: Path, overwrite: bool) -> None:
    """Nothing is put in place until every path is free and every file is written."""
    for name in texts:
        require_free(folder / name, overwrite)
    for parent in {(folder / name).parent for name in texts}:
        parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder, prefix=".part"))
    try:
        for number, text in enumerate(texts.values()):
            (draft / str(number)).write_bytes(text.encode())
        for number, name in enumerate(texts):
            (draft / str(number)).replace(folder / name)
    finally:
        shutil.rmtree(draft)


def _note_other_inputs(texts: dict[str, str], layout: str, folder: Path) -> None:
    """The judge will run them too, though they may come from other ranges or another modulus."""
    present = {path.relative_to(folder).as_posix() for path in folder.glob(_DATA[layout])}
    if others := present - texts.keys():
        note(f"the folder holds other cases too, which were kept, such as {min(others)}")
