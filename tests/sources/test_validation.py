"""What `check` and `whatif` say of manifests that the API server would refuse or prune."""

import json

import pytest
import yaml

from dashboard.model.codec import to_builtins
from dashboard.model.kueue import ClusterQueue
from dashboard.sources.files import read_bytes
from dashboard.sources.redaction import redacted_bytes
from dashboard.sources.saved import snapshot_bytes
from dashboard.whatif.edit import create
from dashboard.whatif.link import from_token, to_token
from tests.support.cli import run, run_json
from tests.support.files import read

KUEUE = "kueue.x-k8s.io"
INVALID, UNKNOWN = "config/invalid-value", "config/unknown-field"
QUOTA = "resourceGroups: [{coveredResources: [cpu], flavors: [{name: gpu, resources: [{name: cpu, %s}]}]}]"
KINDS = {
    "cq1": (f"{KUEUE}/v1beta1", "ClusterQueue"),
    "cq2": (f"{KUEUE}/v1beta2", "ClusterQueue"),
    "cohort0": (f"{KUEUE}/v1alpha1", "Cohort"),
    "cohort1": (f"{KUEUE}/v1beta1", "Cohort"),
    "cohort2": (f"{KUEUE}/v1beta2", "Cohort"),
    "lq1": (f"{KUEUE}/v1beta1", "LocalQueue"),
    "lq2": (f"{KUEUE}/v1beta2", "LocalQueue"),
    "flavor1": (f"{KUEUE}/v1beta1", "ResourceFlavor"),
    "flavor2": (f"{KUEUE}/v1beta2", "ResourceFlavor"),
    "volcano": ("scheduling.volcano.sh/v1beta1", "Queue"),
    "kai": ("scheduling.run.ai/v2", "Queue"),
    "elastic": ("scheduling.x-k8s.io/v1alpha1", "ElasticQuota"),
}
FLAWED = [
    ("cq2", "preemption: {reclaimWithinCohort: Always}", INVALID, "is 'Always', but must be one of Never, Lower"),
    ("cq1", "queueingStrategy: FIFO", INVALID, "spec.queueingStrategy is 'FIFO'"),
    ("cq2", "flavorFungibility: {whenCanBorrow: Borrow}", INVALID, "MayStopSearch, TryNextFlavor."),
    ("cq2", "flavorFungibility: {preference: BorrowingOverPreemption}", INVALID, "are both TryNextFlavor"),
    ("cq2", "cohortName: Team_A", INVALID, "lower-case letters"),
    ("cq2", QUOTA % "nominalQuota: 0.5", INVALID, "resources[0].nominalQuota is 0.5, but must be a whole number"),
    ("flavor1", "nodeTaints: [{key: a, effect: null}]", INVALID, "lacks effect"),
    ("cq2", "premption: {}", UNKNOWN, "spec.premption is not a field in v1beta2; the nearest is preemption"),
    ("cq2", QUOTA % "nominalQuota: 8, lendinglimit: 2", UNKNOWN, "the nearest is lendingLimit"),
    ("cq2", "cohort: org", UNKNOWN, "the nearest is cohortName"),
    ("cq1", "cohortName: org", UNKNOWN, "the nearest is cohort."),
    ("cq2", "reclaimWithinCohort: Any", UNKNOWN, "it belongs under preemption"),
    ("cohort0", "parentName: org", UNKNOWN, "the nearest is parent."),
    ("cohort1", "parent: org", UNKNOWN, "the nearest is parentName"),
    ("cohort2", "resourceGroups: [{coveredResources: [cpu], flavors: []}]", INVALID, "flavors must not be empty"),
    ("lq1", "stopPolicy: Stop", INVALID, "None, Hold, HoldAndDrain"),
    ("lq2", "clusterqueue: a", UNKNOWN, "the nearest is clusterQueue"),
    ("flavor1", "nodeLabels: {gpu: true}", INVALID, "spec.nodeLabels.gpu is true, but must be a string"),
    ("flavor2", "nodeTaints: [{key: a, effect: Never}]", INVALID, "NoSchedule"),
    ("flavor2", "tolerations: [{key: a, operator: Exists, value: b}]", INVALID, "must have no value"),
    ("flavor2", "topologyName: racks", INVALID, "needs nodeLabels"),
    ("flavor2", "colour: red", UNKNOWN, "spec.colour is not a field in v1beta2."),
    ("volcano", "weight: 70000", INVALID, "at most 65535"),
    ("volcano", "reclaimable: 'true'", INVALID, "must be true or false"),
    ("volcano", "guarantee: {resources: {cpu: 1}}", UNKNOWN, "the nearest is resource"),
    ("kai", "resources: {gpu: {quota: '2'}}", INVALID, "must be a number"),
    ("kai", "resources: {gpus: {quota: 2}}", UNKNOWN, "the nearest is gpu"),
    ("elastic", "Max: {cpu: 1}", UNKNOWN, "the nearest is max"),
]
SOUND = [
    ("cq1", "cohort: org, flavorFungibility: {whenCanBorrow: Borrow}, admissionChecks: [a], preemption: null"),
    ("cq2", QUOTA % "nominalQuota: '0.5'"),
    ("cohort0", "parent: org"),
    ("flavor2", "tolerations: [{operator: Exists}, {key: a, effect: NoExecute, tolerationSeconds: 1}]"),
    ("volcano", "reclaimable: no, weight: 1, dequeueStrategy: fifo"),
]


def manifest(kind, spec, metadata="name: x"):
    api_version, kind = KINDS[kind]
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\nspec: {{{spec}}}\n"


def checked(text):
    return ours(run_json("check", "--from", "-", input=text, status=None)["findings"])


def tried(tmp_path, text, base="apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"):
    """The findings that are new."""
    (tmp_path / "base.yaml").write_text(base)
    changes = run_json("whatif", "-f", "-", "--from", tmp_path / "base.yaml", input=text)["findings"]
    return ours(change["after"] for change in changes if change["after"] and not change["before"])


def ours(findings):
    return [finding for finding in findings if finding["code"] in (INVALID, UNKNOWN)]


@pytest.mark.parametrize(("kind", "spec", "code", "words"), FLAWED)
def test_a_flaw_is_named_by_check_and_whatif(tmp_path, kind, spec, code, words):
    (finding,) = checked(manifest(kind, spec))

    assert (finding["code"], finding["severity"]) == (code, "error" if code == INVALID else "warning")
    assert words in finding["summary"]
    assert tried(tmp_path, manifest(kind, spec)) == [finding]


@pytest.mark.parametrize(("kind", "spec"), SOUND)
def test_a_sound_manifest_raises_nothing(kind, spec):
    assert checked(manifest(kind, spec)) == []


def test_json_and_metadata_are_checked_too():
    document = yaml.safe_load(manifest("lq2", "", "name: Team_A, lables: {}"))

    assert [finding["code"] for finding in checked(json.dumps(document))] == [INVALID, UNKNOWN]


def test_a_version_that_does_not_serve_the_kind_is_invalid():
    (finding,) = checked(manifest("cq1", "").replace("v1beta1", "v1alpha1"))

    assert "served only in v1beta1 and v1beta2" in finding["summary"]


def test_a_field_that_would_be_pruned_has_no_effect():
    assert not read(manifest("cq2", "cohort: org")).get(ClusterQueue, "x").parent


def test_what_a_newer_release_added_to_a_live_object_raises_nothing(tmp_path):
    live = "name: x, uid: u, resourceVersion: '7'"

    assert checked(manifest("cq2", "future: 1, queueingStrategy: Future", live)) == []
    assert tried(tmp_path, manifest("cq2", "future: 1", live)) == []


def test_a_typo_in_an_exported_object_is_found_even_if_nothing_else_changes(tmp_path):
    live = "name: x, uid: u, resourceVersion: '7'"

    (finding,) = tried(tmp_path, manifest("cq2", "premption: {}", live), base=manifest("cq2", "", live))

    assert finding["code"] == UNKNOWN


def test_a_flaw_that_the_base_had_too_is_no_new_problem(tmp_path):
    (tmp_path / "live.yaml").write_text(manifest("cq2", "", "name: x, uid: u"))
    (tmp_path / "base.yaml").write_text(text := manifest("cq2", "premption: {}"))

    answer = run_json(
        "whatif", "-f", "-", "--base", tmp_path / "base.yaml", "--from", tmp_path / "live.yaml", input=text
    )

    assert answer["findings"] == []


def test_an_invalid_value_fails_a_review_and_heads_its_answer():
    text = manifest("cq2", "queueingStrategy: FIFO")

    assert (
        "would refuse 1 object" in run("whatif", "-f", "-", "--demo", "--fail-on", "error", input=text, status=1).stdout
    )


def test_a_flaw_reaches_links_and_snapshots_but_no_printed_manifest_or_redacted_snapshot():
    snapshot = read(manifest("cq2", "queueingStrategy: FIFO"))
    queue = snapshot.get(ClusterQueue, "x")

    assert from_token(to_token(create([queue]))).operations[0].obj.flaws == queue.flaws != ()
    assert read(snapshot_bytes(snapshot)).get(ClusterQueue, "x").flaws == queue.flaws
    assert list(to_builtins(queue)) == ["apiVersion", "kind", "metadata", "spec"]
    assert [found.flaws for found in read_bytes(redacted_bytes(snapshot), "redacted").all(ClusterQueue)] == [()]


def test_a_flavors_topology_cannot_be_changed(tmp_path):
    (tmp_path / "base.yaml").write_text(base := manifest("flavor2", "nodeLabels: {a: b}, topologyName: racks"))

    result = run("whatif", "-f", "-", "--from", tmp_path / "base.yaml", input=base.replace("racks", "rows"))

    assert "its topologyName is racks and cannot be changed" in " ".join(result.stdout.split())
