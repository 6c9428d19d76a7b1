"""Test data for problem setters, in the layouts of the common judges."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from exactprob.checking.ranges import Case
from exactprob.checking.subjects import GameSubject
from exactprob.files.writing import require_free, unwritable
from exactprob.formats import judge
from exactprob.numbers.rounding import decimal
from exactprob.progress import track

# Far finer than a judge's tolerance, so that the answer file uses up none of it.
_PLACES = 12
_SAMPLES = 3


def files(
    subject: GameSubject, cases: Sequence[Case], layout: str, places: int | None
) -> dict[str, str]:
    """The text of each file, by its path."""
    texts = {}
    for number, case in enumerate(track(cases, "answering the cases", len(cases)), 1):
        expected = subject.answer(subject.value(case.arguments))
        if subject.kind == "table":
            answer = judge.four_coins_table(places)
        else:
            digits = 0 if subject.kind == "integer" else _PLACES if places is None else places
            answer = decimal(expected, digits) + "\n"
        family = "-".join(re.findall(r"\w+", case.family))
        stem = f"{number:0{max(3, len(str(len(cases))))}}-{family}"
        if layout == "kattis":
            # Kattis needs a secret case, even where there is only one case.
            groups = ["sample"] * (number <= _SAMPLES) + ["secret"] * (
                number > _SAMPLES or len(cases) <= _SAMPLES
            )
            paths = [(f"data/{group}/{stem}.in", f"data/{group}/{stem}.ans") for group in groups]
        elif layout == "oj":
            paths = [(f"test/{stem}.in", f"test/{stem}.out")]
        else:
            paths = [(f"tests/{number:02}", f"tests/{number:02}.a")]
        for input_path, answer_path in paths:
            texts[input_path] = f"{subject.text(case.arguments)}\n".lstrip()
            texts[answer_path] = answer
    return texts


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
