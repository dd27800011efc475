import csv
import io
import re

import pytest
from streamlit.testing.v1 import AppTest

from dashboard.ui.tables import Column, csv_bytes, sorted_rows
from tests.support.pages import html_of, text_of

ROWS = [("b", 10, "x"), ("A", None, "y"), ("c", 9, "y"), ("d", 10, "x")]
COLUMNS = [Column("name", "Name", lambda row: row[0]), Column("size", "Size", lambda row: row[1])]


@pytest.mark.parametrize(
    ("sort", "names"),
    [("name", "Abcd"), ("size", "cbdA"), ("-size", "bdcA"), ("-size,-name", "dbcA"), ("", "bAcd"), ("gone", "bAcd")],
)
def test_numbers_sort_as_numbers_and_what_is_unknown_comes_last(sort, names):
    assert "".join(row[0] for row in sorted_rows(ROWS, COLUMNS, sort)) == names


def table(**query):
    def script(rows):
        from dashboard.ui.tables import Column, long_table

        size = Column("size", "Size", lambda row: row[1], total=lambda total: f"sum {total:g}", numeric=True)
        long_table(rows, [Column("name", "Name", lambda row: row[0]), size], "rows", group_by=lambda r: r[2], size=3)

    app = AppTest.from_function(script, args=(ROWS,), default_timeout=60)
    app.query_params.update(query)
    return app.run()


def test_a_group_is_added_up_over_all_pages_and_a_sum_with_an_unknown_part_is_left_out():
    assert text_of(table(sort="size")).startswith("Name Size y c 9 A x sum 20 b 10 All 4 12 1 to 3 of 4")


def test_a_heading_reverses_its_order_and_goes_back_to_the_first_page():
    shown = html_of(table(sort="-size", page="99", q="kept"))
    assert re.findall(r'href="([^"]*)" data-sets="sort page"', shown) == [
        "?sort=name&amp;q=kept",
        "?sort=size&amp;q=kept",
    ]
    assert "4 to 4 of 4" in shown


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
    written = csv_bytes([value], [Column("a", "", lambda row: row), Column("b", "", lambda _: 1)]).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(written))) == [["a", "b"], [cell, "1"]]
