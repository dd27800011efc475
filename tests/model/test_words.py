from datetime import timedelta

import pytest

from dashboard.model.words import duration, human, listed, plural, printable


@pytest.mark.parametrize(
    ("resource", "amount", "text"),
    [
        ("cpu", 1000, "1 CPU"),
        ("requests.cpu", 500, "0.5 CPUs"),
        ("cpu", 32_600_000, "32,600 CPUs"),
        ("nvidia.com/gpu", 0, "0 GPUs"),
        ("memory", 3 * 2**39, "1.5 TiB of memory"),
        ("memory", 1023, "1,023 B of memory"),
        ("count/pods", 10, "10 pods"),
        ("example.com/fpga", 2, "2 example.com/fpga"),
    ],
)
def test_human(resource, amount, text):
    assert human(resource, amount) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(-5, "0 s"), (59, "59 s"), (60, "1 min"), (3600, "1 h"), (12_000, "3 h 20 min"), (187_260, "2 d 4 h")],
)
def test_duration(seconds, text):
    assert duration(timedelta(seconds=seconds)) == text


@pytest.mark.parametrize(
    ("names", "text"), [("", ""), ("a", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcde", "a, b, c and 2 more")]
)
def test_listed(names, text):
    assert listed(list(names)) == text


def test_plural():
    assert [plural(1, "job"), plural(1200, "job"), plural(0, "copy", "copies")] == ["1 job", "1,200 jobs", "0 copies"]


def test_printable_spells_out_what_a_terminal_would_obey():
    assert printable("é\x1b[2J\u202e\n") == "é\\x1b[2J\\u202e\n"
