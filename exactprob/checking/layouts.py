"""Test data for problem setters, in the layouts of the common judges."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from exactprob.checking.ranges import Trial
from exactprob.checking.report import counted
from exactprob.checking.subjects import GameSubject
from exactprob.errors import InputError, UndefinedError, note
from exactprob.numbers.rounding import decimal
from exactprob.output.writing import require_free, unwritable
from exactprob.problems import judge
from exactprob.progress import track

# Far finer than a judge's tolerance, so that the answer file uses up none of it.
_PLACES = 12
_SAMPLES = 3
_TOLERANCE_PLACES = 6

_CONFIG = "problem.yaml"
_OUR_CONFIG = re.compile(rb"name: [a-z-]+\n(validator_flags: float_tolerance 1e-[0-9]\n)?")


def answers(
    subject: GameSubject, cases: Sequence[Trial], places: int | None
) -> list[tuple[Trial, str]]:
    """Each case that has an answer, with the text of its answer file."""
    answered, skips = [], []
    for case in track(cases, "answering the cases", len(cases)):
        try:
            answered.append((case, _answer(subject, case, places)))
        except UndefinedError as error:
            skips.append(f"{subject.text(case.arguments)}: {error}")
    if not answered:
        raise InputError(f"no case has an answer. For {skips[0]}")
    if skips:
        note(f"skipped {counted(len(skips))} with no answer, such as {skips[0]}")
    return answered


def _answer(subject: GameSubject, case: Trial, places: int | None) -> str:
    if subject.kind == "table":
        return judge.four_coins_table(places)
    expected = subject.answer(subject.value(case.arguments))
    if subject.kind == "integer":
        return decimal(expected, 0) + "\n"
    return decimal(expected, _PLACES if places is None else places) + "\n"


def files(
    subject: GameSubject, answered: Sequence[tuple[Trial, str]], layout: str
) -> dict[str, str]:
    """The text of each file of test data, by its path."""
    texts = {}
    for number, (case, answer) in enumerate(answered, 1):
        for input_path, answer_path in _paths(layout, case.family, number, len(answered)):
            texts[input_path] = f"{subject.text(case.arguments)}\n".lstrip()
            texts[answer_path] = answer
    return texts


def _paths(layout: str, family: str, number: int, count: int) -> list[tuple[str, str]]:
    words = "-".join(re.findall(r"\w+", family))
    stem = f"{number:0{max(3, len(str(count)))}}-{words}"
    if layout == "oj":
        return [(f"test/{stem}.in", f"test/{stem}.out")]
    if layout == "polygon":
        return [(f"tests/{number:02}", f"tests/{number:02}.a")]
    groups = ["sample" if number <= _SAMPLES else "secret"]
    if count <= _SAMPLES:  # Kattis needs a secret case, even where there is only one case.
        groups.append("secret")
    return [(f"data/{group}/{stem}.in", f"data/{group}/{stem}.ans") for group in groups]


def kattis_config(subject: GameSubject, places: int | None, folder: Path) -> dict[str, str]:
    """problem.yaml by its path, or nothing if the folder has one that the setter wrote.

    Without a tolerance, Kattis compares decimals as text. The answers' own rounding must not use
    it up, so it grows if they have few places.
    """
    text, flags = f"name: {subject.name}\n", ""
    if subject.kind == "chance":
        digits = _TOLERANCE_PLACES if places is None else min(places, _TOLERANCE_PLACES)
        flags = f"validator_flags: float_tolerance 1e-{digits}"
        text += flags + "\n"
    path = folder / _CONFIG
    if not path.is_file():
        return {_CONFIG: text}
    existing = path.read_bytes()
    if existing == text.encode():
        return {}
    if _OUR_CONFIG.fullmatch(existing):
        return {_CONFIG: text}
    if flags and not re.search(rb"float_\w*tolerance", existing):
        note(f"{_CONFIG} was kept, and has no tolerance; add the line {flags}")
    return {}


def write(texts: dict[str, str], folder: Path, overwrite: bool) -> None:
    """Nothing is put in place until every path is free and every file is written."""
    for name in texts:
        require_free(folder / name, overwrite)
    try:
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
    except OSError as error:
        raise unwritable(folder, error) from None
