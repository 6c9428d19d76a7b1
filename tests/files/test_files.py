import contextlib
import io
from fractions import Fraction as F

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactprob as ep
from exactprob.files import escaping
from exactprob.files.tables import Table
from exactprob.problems import scanning
from exactprob.problems.batch import GameFile
from exactprob.problems.catalogue import GAMES

EDGES = "from,to,probability\ndébut,gagné,0.1\ndébut,perdu,0.3\ndébut,début,0.6\n"
MATRIX = ",début,gagné,perdu\ndébut,0.6,0.1,0.3\ngagné,0,1,0\nperdu,0,0,1\n"
SAVED = {
    "plain": lambda text: text.encode(),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs": lambda text: text.replace(",", "\t").replace(".", ",").encode(),
    "quoted commas": lambda text: text.replace("0.1", '"0,1"').encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 unmarked": lambda text: text.encode("utf-16-be"),
    "code page": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "title": lambda text: f"My game,,\n,,\n{text}".encode(),
    "title with a comma": lambda text: f"My game, 2nd try\n{text}".encode(),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n").encode(),
    "spaces": lambda text: text.replace(",", " , ").encode(),
    "percentages": lambda text: text.replace("0.1", "10 %").encode(),
    "split accents": lambda text: text.replace("é", "e\u0301").encode(),
    "capitals": lambda text: text.replace("from,to,probability", "FROM,To,Probability").encode(),
    "no header": lambda text: text.replace("from,to,probability\n", "").encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "a.csv"

    return save


@pytest.mark.parametrize("text", [EDGES, MATRIX], ids=["edges", "matrix"])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(saved, text, way):
    chain = ep.Chain.from_file(saved(SAVED[way](text)), "début")
    assert chain.outcomes() == {"gagné": F(1, 4), "perdu": F(3, 4)}


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("probability,to,from\n1/4,1,0\n3/4,0,0", 0, 1),
        ("0,1,1/4\n0,0,3/4\n1,1,1", "0", "1"),
        ("3/4,1/4,0\n0,1,0\n0,0,1", 0, 1),
        ("3/4 1/4\n0 0", 0, 1),
        ("a,b\n3/4,1/4\n0,1", "a", "b"),
        ("a,3/4,1/4\nb,0,1", "a", "b"),
        ("a,b\na,3/4,1/4\nb,,", "a", "b"),
        ("A,B,\n3/4,1/4,a\n0,1,b", "a", "b"),
        ("state,b,a\na,1/4,3/4\nb,1,0", "a", "b"),
        (",1,2\n1,3/4,1/4\n2,0,1", 1, 2),
    ],
)
def test_shapes(saved, text, start, end):
    chain = ep.Chain.from_file(saved(text), start)
    assert (chain.outcomes(), chain.mean_duration()) == ({end: 1}, 4)


def test_a_symmetric_matrix_in_p_has_no_labels(saved):
    assert ep.Chain.from_file(saved("p,1-p\n1-p,p"), 0).after(1)[1] == 1 - ep.symbol()


@pytest.mark.parametrize(
    ("name", "page"), [("Старт", "cp1251"), ("开始", "cp936"), ("łódź", "cp1250")]
)
def test_the_start_tells_the_code_page(saved, name, page):
    path = saved(f"from,to,probability\n{name},{name}2,1\nx,{name},1".encode(page))
    assert ep.Chain.from_file(path, name).outcomes() == {f"{name}2": 1}
    assert ep.Chain.from_file(path, "x", encoding=page).outcomes() == {f"{name}2": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("from,to,probability\na,b,0.333\na,c,0.333\na,d,0.333", r"line 2, state 'a'.*999/1000"),
        ("from,to,probability\n\na,b,0,5", "line 3, column 4.*decimal comma"),
        ("from,to,probability\na,,1", "line 2, column to"),
        ("from,to,probability\na,b,1+", "line 2, column probability"),
        ('from,to,probability\na,"b,1\na,c,1', "line 2: a quote"),
        ("from,to,to,probability\n", "two columns for to"),
        ("from,to,probability\na,Старт,1".encode("cp1251"), "code page"),
        ("from,to,probability\na,b,1\nb,c,2", "line 3, state 'b'"),
        ("1,0\n0,1\n1,0", "square matrix"),
        (",a,b\na,0,1\nc,0,1", "unlike 'b', 'c'"),
        ("from,to,probability\na,b,n/a", "missing"),
        ("from,to,probability\na,b,1/2/2026", "looks like a date"),
        ("from,to,probability\na,b,01-Feb", "looks like a date"),
        ("a,b,1\nfrom,to,probability\nb,c,1", "line 1 looks like data"),
        ("here,there,odds\nb,a,1", "must name the columns"),
        (b"PK\x03\x04", "workbook"),
        ("\n", "empty"),
    ],
)
def test_messages_name_the_cause(saved, content, message):
    with pytest.raises(ep.InputError, match=message):
        ep.Chain.from_file(saved(content), "a")


@pytest.mark.parametrize(
    ("text", "money"),
    [
        ("rounds;p;money\n3;0,75;600.000", 600_000),
        ('rounds,p,money\n3,0.75,"600,000"', 600_000),
        ("rounds;p;money\n3;3/4;600,000\n3;0,5;1", 600),
        ("rounds,p,money\n3,3/4,600.000", 600),
        ("rounds;p;money\n3;3/4;600.000", None),
        ('rounds,p,money\n3,3/4,"600,000"', None),
    ],
)
def test_thousands_are_settled_by_the_file_or_refused(saved, text, money):
    row, *_ = GameFile(GAMES["millionaire"], Table(saved(text)), {}, ())
    assert row.game == (money and ep.millionaire(3, "3/4", money))
    assert money or "line 2, column money" in row.error


@pytest.mark.parametrize("header", ["round,p", "Rounds,P (A)", "rounds,p,P (B)", "rounds,chance"])
def test_a_header_that_nearly_names_a_column_is_refused(saved, header):
    with pytest.raises(ep.InputError, match="would be ignored"):
        GameFile(GAMES["four-coins"], Table(saved(header + "\n1,1")), {}, ())


words = ["from", "to", "probability", "move", "rounds", "p", "a", "0", "1", "1/2", "0.5", "1-p"]
tables = st.lists(st.sampled_from([*words, *',,,;\t\n\n\n\r" é']), max_size=30).map("".join)


@given(st.binary() | st.text().map(str.encode) | tables.map(str.encode))
def test_any_file_is_a_value_or_an_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    for head in (b"", b"from,to,probability\n", b"rounds,p\n"):
        path.write_bytes(head + content)
        with contextlib.suppress(ep.ExactProbError):
            assert sum(ep.Chain.from_file(path, "0").long_run().values()) == 1
        with contextlib.suppress(ep.ExactProbError):
            rows = list(GameFile(GAMES["four-coins"], Table(path), {}, ()))
            assert all((row.game is None) != (row.error is None) for row in rows)


@given(st.text() | st.text("0123 .\n-e/", max_size=12), st.sampled_from(["ruin", "millionaire"]))
def test_any_judge_input_is_a_value_or_an_error(text, game):
    with contextlib.suppress(ep.ExactProbError):
        assert scanning.judge_game(game, io.StringIO(text)).count("\n") <= text.count("\n") + 1


@given(st.text() | st.text("'=-+@1/ a"))
def test_guarded_cells_read_back_and_start_no_formula(text):
    guarded = escaping.guard(text)
    assert escaping.unguard(guarded) == text
    assert not guarded.lstrip().startswith(("=", "@"))
