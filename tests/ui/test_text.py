import csv
import io

import pytest

from dashboard.ui.text import csv_bytes, fenced, literal, plotly_text


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("**a** $x$", "` **a** $x$ `"),
        ("a `b` ``c``", "``` a `b` ``c`` ```"),
        ("one\n\n# two", "` one # two `"),
        ("\x1b[31m", "` \\x1b[31m `"),
        (" ", ""),
    ],
)
def test_a_code_span_cannot_be_left_early(text, markdown):
    assert literal(text) == markdown


def test_a_code_block_cannot_be_closed_by_its_text():
    assert fenced("a\n```\n# b") == "````\na\n```\n# b\n````"


def test_plotly_gets_neither_links_nor_formulas():
    assert plotly_text("<a href='x'>$y$</a>") == "&lt;a href='x'&gt;&#36;y&#36;&lt;/a&gt;"


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@x", "'@x"),
        (" +x", "' +x"),
        ("\t-x", "'\t-x"),
        ('a,"b"\nc', 'a,"b"\nc'),
        (-3, "-3"),
        (None, ""),
    ],
)
def test_a_csv_cell_is_never_a_formula(value, cell):
    written = csv_bytes([{"a": value, "b": 1}], ["a", "b"]).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(written))) == [["a", "b"], [cell, "1"]]
