"""Each patch is applied by an independent library to the whole object, with the fields that queuelens never reads."""

import copy

import jsonpatch
import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.kinds import kind_of
from dashboard.whatif.patches import merged, patch
from tests.support.build import obj

QUOTA = "/spec/resourceGroups/0/flavors/1/resources/0"


def record(raw):
    return from_builtins(kind_of(raw["apiVersion"], raw["kind"]), raw)


def operations(raw, changes):
    (operation,) = patch(record(raw), changes).operations
    return list(operation.json_patch)


def served(api_version, kind, **body):
    raw = obj(api_version, kind, "x", **body)
    raw["metadata"] |= {"generation": 3, "resourceVersion": "70"}
    return raw


@pytest.fixture
def queue():
    flavors = [{"name": name, "resources": [{"name": "cpu", "nominalQuota": 4}]} for name in ("spot", "standard")]
    spec = {"resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}], "preemption": {"unread": 1}}
    return served("kueue.x-k8s.io/v1beta2", "ClusterQueue", spec=spec)


def test_a_quantity_is_tested_as_it_was_written(queue):
    after = jsonpatch.apply_patch(queue, operations(queue, {f"{QUOTA}/nominalQuota": "6"}))
    assert [f["resources"][0]["nominalQuota"] for f in after["spec"]["resourceGroups"][0]["flavors"]] == [4, "6"]


@pytest.mark.parametrize(
    "meanwhile",
    [
        {"op": "replace", "path": f"{QUOTA}/nominalQuota", "value": 5},
        {"op": "move", "from": "/spec/resourceGroups/0/flavors/0", "path": "/spec/resourceGroups/0/flavors/1"},
    ],
    ids=["value changed", "list reordered"],
)
def test_it_is_refused_after_another_edit(queue, meanwhile):
    with pytest.raises(jsonpatch.JsonPatchTestFailed):
        jsonpatch.apply_patch(
            jsonpatch.apply_patch(queue, [meanwhile]), operations(queue, {f"{QUOTA}/nominalQuota": "6"})
        )


def test_an_absent_field_is_guarded_by_the_generation_and_keeps_its_unread_siblings(queue):
    steps = operations(queue, {"/spec/preemption/reclaimWithinCohort": "Any"})
    queue["metadata"]["resourceVersion"] = "71"  # a status update
    assert jsonpatch.apply_patch(queue, steps)["spec"]["preemption"] == {"unread": 1, "reclaimWithinCohort": "Any"}
    queue["metadata"]["generation"] = 4
    with pytest.raises(jsonpatch.JsonPatchTestFailed):
        jsonpatch.apply_patch(queue, steps)


def test_a_new_label_is_guarded_by_the_resource_version_as_labels_leave_the_generation_alone(queue):
    steps = operations(queue, {"/metadata/labels/example.com~1team": "a"})
    assert jsonpatch.apply_patch(queue, steps)["metadata"]["labels"] == {"example.com/team": "a"}
    queue["metadata"]["resourceVersion"] = "71"
    with pytest.raises(jsonpatch.JsonPatchTestFailed):
        jsonpatch.apply_patch(queue, steps)


def test_a_list_item_with_unread_fields_is_removed_and_no_other():
    taints = [{"key": key, "effect": "NoSchedule", "timeAdded": "2026-01-01T00:00:00Z"} for key in "ab"]
    node = served("v1", "Node", spec={"taints": taints, "podCIDR": "10.0.0.0/24"})
    steps = operations(node, {"/spec/taints/0": None})
    assert jsonpatch.apply_patch(node, steps)["spec"] == {"taints": taints[1:], "podCIDR": "10.0.0.0/24"}
    node["spec"]["taints"] = taints[::-1]
    with pytest.raises(jsonpatch.JsonPatchTestFailed):
        jsonpatch.apply_patch(node, steps)


def test_setting_the_same_value_is_no_edit(queue):
    assert not patch(record(queue), {f"{QUOTA}/nominalQuota": 4, f"{QUOTA}/borrowingLimit": None})


def test_two_raises_of_one_quota_merge_into_one(queue):
    first = operations(queue, {f"{QUOTA}/nominalQuota": "6"})
    second = operations(jsonpatch.apply_patch(copy.deepcopy(queue), first), {f"{QUOTA}/nominalQuota": "9"})
    assert list(merged(first + second)) == operations(queue, {f"{QUOTA}/nominalQuota": "9"})
