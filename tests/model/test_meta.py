import pytest

from dashboard.model.meta import LabelSelector, ObjectMeta, Requirement

LABELS = {"zone": "a", "gpus": "8"}


@pytest.mark.parametrize(
    ("key", "operator", "values", "matches"),
    [
        ("zone", "In", ("a", "b"), True),
        ("rack", "In", ("a",), False),
        ("zone", "NotIn", ("a",), False),
        ("rack", "NotIn", ("a",), True),
        ("zone", "Exists", (), True),
        ("zone", "DoesNotExist", (), False),
        ("gpus", "Gt", ("7",), True),
        ("gpus", "Gt", ("8",), False),
        ("gpus", "Lt", ("10",), True),
        ("zone", "Lt", ("10",), False),
        ("rack", "Lt", ("10",), False),
        ("zone", "Like", ("a",), False),
    ],
)
def test_requirement(key, operator, values, matches):
    assert Requirement(key, operator, values).matches(LABELS) is matches


def test_a_selector_needs_all_its_parts_and_an_empty_one_matches_everything():
    assert LabelSelector().matches({})
    assert LabelSelector({"zone": "a"}, (Requirement("gpus", "Exists"),)).matches(LABELS)
    assert not LabelSelector({"zone": "a"}, (Requirement("rack", "Exists"),)).matches(LABELS)


def test_only_annotations_in_use_are_kept():
    meta = ObjectMeta(annotations={"volcano.sh/task-spec": "worker", "kapp.k14s.io/original": "{}"})

    assert meta.annotations == {"volcano.sh/task-spec": "worker"}
