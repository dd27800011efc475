"""Known objects are joined in every supported form, and counted back."""

import gzip
import json
import random
from collections import Counter
from textwrap import indent

import pytest
import yaml

from tests.support.files import read, refused, tar, zipped

KINDS = [("v1", "Namespace"), ("batch/v1", "Job"), ("kueue.x-k8s.io/v1beta2", "LocalQueue"), ("v1", "Service")]


def shuffled(rng, mapping):
    return dict(rng.sample(list(mapping.items()), len(mapping)))


def document(rng, objects):
    """One object, or several in one kind of list. Its keys may come in any order."""
    if len(objects) == 1 and rng.random() < 0.7:
        return objects[0]
    wrapper = {"apiVersion": "v1", "items": objects, "kind": "List"}
    if len({obj["kind"] for obj in objects}) == 1 and rng.random() < 0.5:
        bare = [{"metadata": obj["metadata"]} for obj in objects]
        wrapper = {"apiVersion": objects[0]["apiVersion"], "items": bare, "kind": f"{objects[0]['kind']}List"}
    wrapper |= rng.choice([{}, {"metadata": {"resourceVersion": ""}}])
    return rng.choice([wrapper, shuffled(rng, wrapper), objects])


def joined(rng, documents):
    """Only `---` can show where a bare sequence or a YAML document that begins with `metadata` starts."""
    text, follows_sequence = "", False
    for each in documents:
        style = rng.choice(["yaml", "yaml", "json", "one line"])
        if style == "yaml":
            part = yaml.safe_dump(each, sort_keys=False)
        else:
            part = json.dumps(each, indent=4 if style == "json" else None) + "\n"
        separators = ["---\n", "--- # next\n", "```\n\nAnd also\n\n```yaml\n"]
        if not (follows_sequence or isinstance(each, list) or part.startswith("metadata")):
            separators += ["", "", "", "\n", "# more\n", "$ kubectl get all -o yaml\n"]
        text += rng.choice(separators) + part
        follows_sequence = isinstance(each, list)
    return text


def saved(rng, text):
    text = rng.choice([text, text, text.replace("\n", "\r\n"), indent(text, "  "), indent(text, "> ")])
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.parametrize("seed", range(10))
def test_every_object_is_counted_back(seed):
    rng = random.Random(seed)
    for _ in range(100):
        objects, files = [], {}
        for number in range(rng.choice([1, 1, 2])):
            documents = []
            for _ in range(rng.randint(1, 4)):
                group = [
                    {"apiVersion": version, "kind": kind, "metadata": {"name": f"object-{len(objects) + place}"}}
                    for place, (version, kind) in enumerate(rng.choices(KINDS, k=rng.choice([0, 1, 1, 1, 2, 3])))
                ]
                objects += group
                documents.append(document(rng, group))
            files[f"{number}.yaml"] = saved(rng, joined(rng, documents))
        if not objects:
            continue
        alone = [files["0.yaml"], gzip.compress(files["0.yaml"])] if len(files) == 1 else []

        snapshot = read(rng.choice([*alone, tar(files), zipped(files)]))

        assert snapshot.source.objects == Counter(obj["kind"] for obj in objects), files
        names = {obj.name for found in snapshot.objects.values() for obj in found.values()}
        assert names == {obj["metadata"]["name"] for obj in objects if obj["kind"] != "Service"}, files


def listing(name, kind="List"):
    return f"apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Namespace\n  metadata:\n    name: {name}\nkind: {kind}\n"


@pytest.mark.parametrize("kind", ["List", "list"])
def test_two_appended_lists_are_both_read(kind):
    assert read(listing("a", kind) + listing("b", kind)).source.objects == {"Namespace": 2}


def test_a_list_that_was_cut_short_is_not_hidden_by_the_next():
    assert "cut short" in refused(listing("a").removesuffix("kind: List\n") + listing("b"))


@pytest.mark.parametrize("second", ["[]", '[{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "b"}}]'])
def test_a_json_list_with_items_twice_is_refused(second):
    first = json.dumps(yaml.safe_load(listing("a")))

    assert "`items` is written twice" in refused(f'{first[:-1]}, "items": {second}}}')
