import pytest

from dashboard.ui.text import fenced, literal, plotly_text


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("**a** $x$", "`**a** $x$`"),
        ("a `b` ``c``", "``` a `b` ``c`` ```"),
        ("one\n\n# two", "`one # two`"),
        ("\x1b[31m", "`\\x1b[31m`"),
        (" ", ""),
    ],
)
def test_a_code_span_cannot_be_left_early(text, markdown):
    assert literal(text) == markdown


def test_a_code_block_cannot_be_closed_by_its_text():
    assert fenced("a\n```\n# b") == "````\na\n```\n# b\n````"


def test_plotly_gets_neither_links_nor_formulas():
    assert plotly_text("<a href='x'>$y$</a>") == "&lt;a href='x'&gt;&#36;y&#36;&lt;/a&gt;"
