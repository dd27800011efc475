import pytest

from dashboard.model.spelling import did_you_mean, nearest_name


@pytest.mark.parametrize(
    ("written", "known", "meant"),
    [
        ("ml", ["db"], ""),
        ("h100", ["a100"], ""),
        ("prdo", ["dev", "prod"], "prod"),
        ("ML", ["db", "ml"], "ml"),
        ("trainig", ["serving", "training"], "training"),
        ("training", ["training"], ""),
    ],
)
def test_only_a_near_name_is_offered(written, known, meant):
    assert nearest_name(written, known) == meant


def test_a_name_is_found_under_another_prefix_and_by_a_part():
    assert did_you_mean("a/train", ["b/train", "b/brain"]) == " Did you mean 'b/train'?"
    assert did_you_mean("30b", ["llm/pretrain-30b"]) == " Did you mean 'llm/pretrain-30b'?"
