import pytest

from dashboard.model.yaml_text import YamlError, load_yaml


def test_merge_keys_yield_to_own_keys_and_to_earlier_bases():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  <<: [*a, *b]\n  x: 3\n"

    assert load_yaml(text)["c"] == {"x": 3, "y": 1, "z": 2}


def test_a_template_may_be_shared_by_many_objects():
    text = "first: &t {a: [1, 2, 3]}\n" + "".join(f"job{i}: *t\n" for i in range(1000))

    assert load_yaml(text)["job999"] == {"a": [1, 2, 3]}


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("a:\n- x: 1\n- x: 2\n  y: 1\n  x: 3\n", 5, "`x` is written twice"),
        ("a: 1\nb: \0\n", 2, "NUL"),
        ("a: 1\nb: " + "9" * 5000, 2, "1,000 digits"),
        ("a: 1\n b: 2\n", 2, "not valid YAML"),
        ("a:\n" + "- " * 1000, 2, "nested"),
        ("a: &a " + "[" * 200 + "]" * 200 + "\nb: " + "[" * 200 + " *a" + "]" * 200, 2, "nested"),
        ("a: &a " + "x" * 5000 + "\nb: [" + "*a, " * 500 + "]", 2, "aliases"),
    ],
    ids=["repeated key", "nul", "huge number", "syntax", "deep", "deep by alias", "alias growth"],
)
def test_a_refusal_has_its_line(text, line, problem):
    with pytest.raises(YamlError, match=problem) as raised:
        load_yaml(text)

    assert raised.value.line == line
