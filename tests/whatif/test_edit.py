import base64
import json
import zlib

import pytest

from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.model.pod import Pod
from dashboard.whatif.edit import Edit, EditError, create, delete
from dashboard.whatif.edits import add_nodes, set_field, set_quota
from dashboard.whatif.link import MOST_BYTES, from_token, to_token
from tests.support.build import listing, node, paste, pod
from tests.support.recordings import recorded_snapshot


def token(value):
    return base64.urlsafe_b64encode(zlib.compress(json.dumps(value).encode())).decode()


def test_applying_leaves_the_original_and_shares_the_rest():
    before = listing(node("a", cpu=4), node("z", cpu=4), pod("p", on="a"))
    after = add_nodes(before, before.get(Node, "a"), 2).apply(before)
    assert [n.name for n in after.all(Node)] == ["a", "a-new-1", "a-new-2", "z"]
    assert [n.name for n in before.all(Node)] == ["a", "z"]
    assert after.objects[Pod] is before.objects[Pod]
    assert after.now == before.now


def test_a_node_added_to_a_paste_does_not_make_the_nodes_known_in_full():
    elsewhere = listing(node("a", cpu=4))
    after = add_nodes(elsewhere, elsewhere.get(Node, "a"), 1).apply(paste(pod("p")))
    assert after.known(Node)
    assert not after.complete(Node)


def test_a_patch_made_for_another_state_is_refused():
    snapshot = recorded_snapshot("kueue/borrowing-limit")
    edit = set_quota(snapshot, snapshot.get(ClusterQueue, "team-a"), "standard", "cpu", "borrowingLimit", "7")
    with pytest.raises(EditError, match="no longer '4'"):
        edit.apply(edit.apply(snapshot))


@pytest.mark.parametrize(
    ("resource", "value", "message"),
    [("cpu", "8 cores", "not a Kubernetes quantity"), ("cpu", "-1", "negative"), ("tpu", "1", "lists no quota")],
)
def test_a_bad_quota_is_named(resource, value, message):
    snapshot = recorded_snapshot("kueue/borrowing-limit")
    with pytest.raises(EditError, match=message):
        set_quota(snapshot, snapshot.get(ClusterQueue, "team-a"), "standard", resource, "nominalQuota", value)


def test_an_edit_survives_a_url():
    snapshot = listing(node("a", cpu=4, labels={"x": "y"}), pod("p", on="a"))
    first = snapshot.get(Node, "a")
    edit = add_nodes(snapshot, first, 1) + set_field(first, "/metadata/labels/x", None) + delete(snapshot.all(Pod))
    assert from_token(to_token(edit)) == edit
    assert from_token(to_token(Edit())) == Edit()


@pytest.mark.parametrize(
    "damaged",
    [
        "",
        "é",
        "bm90IHpsaWI",
        token({}),
        token([{"target": ["secrets", "a", "b"]}]),
        token([{"create": {"apiVersion": "v1", "kind": "Secret"}}]),
        token([{"create": {"apiVersion": "v1", "kind": "Node"}}]),
        token([{"target": ["nodes", "", "a"], "patch": [{"op": "copy", "path": "/a"}]}]),
        token([{"target": ["nodes", "", "a" * MOST_BYTES]}]),
    ],
    ids=range(9),
)
def test_a_damaged_link_is_refused(damaged):
    with pytest.raises(EditError, match="damaged"):
        from_token(damaged)


@pytest.mark.parametrize(
    "step",
    [
        {"op": "add", "path": "/metadata/name", "value": "b"},
        {"op": "add", "path": "/spec", "value": 7},
        {"op": "remove", "path": "/spec/taints/9"},
    ],
)
def test_a_link_that_would_spoil_an_object_is_refused(step):
    with pytest.raises(EditError):
        from_token(token([{"target": ["nodes", "", "a"], "patch": [step]}])).apply(listing(node("a")))


def test_an_object_that_is_deleted_and_made_again_keeps_its_place():
    before = listing(node("a", cpu=4), node("z", cpu=4))
    first = before.get(Node, "a")
    assert [n.name for n in (delete([first]) + create([first])).apply(before).all(Node)] == ["a", "z"]


def test_edits_to_some_namespaces_leave_every_view_of_the_kind_in_key_order():
    before = listing(pod("p", "a", on="n"), pod("q", "c", on="n"), pod("r", "d", on="n"))
    arrivals = listing(pod("o", "c", on="n"), pod("s", "b")).all(Pod)
    after = delete([before.get(Pod, "r", "d")]).apply(create(arrivals).apply(before))
    assert list(after.objects[Pod]) == [("a", "p"), ("b", "s"), ("c", "o"), ("c", "q")]
    assert (len(after.all(Pod)), after.get(Pod, "r", "d"), list(after.by_namespace(Pod))) == (4, None, ["a", "b", "c"])
    assert [each.name for each in after.of_kind(Pod).having(lambda each: each.spec.node_name, "n")] == ["p", "o", "q"]
    assert [each.name for each in before.all(Pod)] == ["p", "q", "r"]
