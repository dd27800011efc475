import gzip
import re
from dataclasses import replace

import pytest

from dashboard.model.core import ConfigMap, Event, Node
from dashboard.model.fingerprint import ATTRIBUTE, counted_pods, reported_fingerprint
from dashboard.model.kueue import Workload
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.settings import KueueConfiguration
from dashboard.model.snapshot import Coverage, Malformed, State
from dashboard.model.volcano import HyperNode
from dashboard.sources.files import read_bytes, read_files
from dashboard.sources.redaction import redacted_bytes
from dashboard.sources.saved import snapshot_bytes
from tests.support.build import condition, node, obj, paste, pod
from tests.support.files import DUMPS


def redact(snapshot):
    return read_bytes(redacted_bytes(snapshot), "redacted")


def only(snapshot, kind):
    (found,) = snapshot.all(kind)
    return found


def text_of(snapshot):
    return gzip.decompress(snapshot_bytes(snapshot)).decode()


def kueue_settings(text):
    return obj("v1", "ConfigMap", "kueue-manager-config", "kueue-system", data={"controller_manager_config.yaml": text})


def test_a_private_word_is_left_nowhere():
    spec = {
        "containers": [
            {"name": "acme", "image": "acme.io/acme/app:acme", "ports": [{"hostPort": 80, "hostIP": "10.1.2.3"}]},
            {"image": "acme.io/vc-scheduler:v1.9.0-acme", "resources": {"limits": {"acme.io/gpu": 1}}},
        ],
        "nodeSelector": {"node-role.kubernetes.io/acme": "", "Acme": "ACME"},
        "tolerations": [{"key": "acme.io/acme", "value": "Acme"}],
    }
    owner = obj("acme.io/v1", "Trainer", "acme-run")
    snapshot = paste(
        pod("acme-0", "acme", spec=spec, meta={"owner": owner, "annotations": {"meta.helm.sh/release-name": "acme"}}),
        kueue_settings("# acme\nnamespace: acme\nmanagedJobsNamespaceSelector: {matchLabels: {acme: Acme}}"),
    )
    snapshot = replace(
        snapshot,
        source=replace(snapshot.source, name="acme-prod"),
        kinds={Pod: Coverage(State.PARTIAL, frozenset({"acme"}), 'User "bob@acme.io" may read only acme.')},
        malformed=(Malformed(Pod, "acme", "acme-1", "'acme1' is not a quantity"),),
    )

    text = text_of(redact(snapshot))

    assert not re.findall(r"(?i)acme|bob|10\.1\.2\.3", text)
    assert '"vc-scheduler:v1.9.0-' in text
    assert '/gpu":1' in text


@pytest.mark.parametrize(
    "message",
    [
        "ClusterQueue acme doesn't exist",
        "references missing ResourceFlavor(s): other, acme.",
        "Inactive clusters: [acme]",
        "1 node(s) had untolerated taint {team: acme}",
        'acme-mount failed for "acme"',
        "Deleted pod: acme-7",
        "Preempted acme/acme",
        "GET https://acme.example:8443/x",
    ],
)
def test_a_message_loses_the_name_of_something_that_is_not_in_the_snapshot(message):
    event = obj("v1", "Event", "e", involvedObject={"kind": "Workload"}, message=message)

    said = only(redact(paste(event)), Event).message

    assert said
    assert "acme" not in said


def test_a_name_is_the_same_in_selectors_and_messages_and_the_schedulers_words_stay():
    said = condition("Admitted", message="0/3 nodes in cluster: Insufficient nvidia.com/gpu on tower, 500m more")
    labels = {"cluster": "Admitted"}
    redacted = redact(
        paste(node("tower", labels=labels), pod("p", spec={"nodeSelector": labels}, status={"conditions": [said]}))
    )

    host, waiting = only(redacted, Node), only(redacted, Pod)
    assert waiting.spec.node_selector.items() <= host.labels.items()
    assert "cluster" not in host.labels
    assert host.labels["kubernetes.io/hostname"] == host.name != "tower"
    assert waiting.status.condition("Admitted").message == said["message"].replace("tower", host.name)


@pytest.mark.parametrize(("pod_name", "fresh"), [("test-pod-0", True), ("test-pod-1", False)])
def test_a_fingerprint_stays_fresh_or_stale(pod_name, fresh):
    of_test_pod_0 = "pfp0v001fe53c4dbd2c5f4a0"  # from the exporter's own unit test
    attributes = [{"name": ATTRIBUTE, "value": of_test_pod_0}]
    nrt = obj("topology.node.k8s.io/v1alpha2", "NodeResourceTopology", "n", attributes=attributes)

    redacted = redact(paste(nrt, pod(pod_name, "default", on="n")))

    topology = only(redacted, NodeResourceTopology)
    assert reported_fingerprint(topology) not in ("", of_test_pod_0)
    assert (counted_pods(topology, list(redacted.all(Pod))) is not None) is fresh


def test_a_pattern_goes_on_matching_the_same_nodes():
    member = {"type": "Node", "selector": {"regexMatch": {"pattern": "^rack1-"}}}
    rack = obj("topology.volcano.sh/v1alpha1", "HyperNode", "r", spec={"members": [member]})

    redacted = redact(paste(rack, node("rack1-a"), node("rack1-b"), node("rack2-a")))

    pattern = only(redacted, HyperNode).spec.members[0].selector.regex_match.pattern
    assert [bool(re.search(pattern, host.name)) for host in redacted.all(Node)] == [True, True, False]


def test_an_excluded_prefix_goes_on_excluding_the_same_resources():
    settings = kueue_settings("resources: {excludeResourcePrefixes: [acme.io/net]}")

    redacted = redact(paste(settings, node("n", **{"acme.io/network": 1, "acme.io/fpga": 2})))

    prefixes = only(redacted, ConfigMap).settings(KueueConfiguration).resources.exclude_resource_prefixes
    room = only(redacted, Node).status.allocatable
    assert [amount.written for name, amount in room.items() if name.startswith(prefixes)] == ["1"]


def test_settings_that_do_not_parse_still_do_not():
    redacted = redact(paste(kueue_settings("acme: [")))

    assert "acme" not in text_of(redacted)
    with pytest.raises(ValueError, match="left out"):
        only(redacted, ConfigMap).settings(KueueConfiguration)


def test_numbers_are_replaced_and_go_on_comparing_as_they_did():
    above = {"matchExpressions": [{"key": "acme.io/tier", "operator": "Gt", "values": ["9"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [above]}}}
    nodes = [node(name, labels={"acme.io/tier": tier}) for name, tier in {"a": "8", "b": "09", "c": "4471123"}.items()]

    redacted = redact(paste(*nodes, pod("p", spec={"affinity": affinity})))

    (requirement,) = only(redacted, Pod).spec.affinity.node_affinity.required.node_selector_terms[0].match_expressions
    assert [requirement.matches(host.labels) for host in redacted.all(Node)] == [False, False, True]
    assert "4471123" not in text_of(redacted)


def test_a_count_that_a_scheduler_reads_stays():
    count = {"kueue.x-k8s.io/pod-group-total-count": "4000"}

    assert only(redact(paste(pod("p", meta={"annotations": count}))), Pod).annotations == count


def test_a_topology_assignment_goes_on_naming_its_nodes():
    level = {"individual": {"prefix": "host-", "roots": ["a", "b"]}}
    assignment = {"topologyAssignment": {"slices": [{"valuesPerLevel": [level], "podCounts": {"universal": 1}}]}}
    status = {"admission": {"podSetAssignments": [assignment]}}

    redacted = redact(
        paste(node("host-a"), node("host-b"), obj("kueue.x-k8s.io/v1beta2", "Workload", "w", status=status))
    )

    domains = only(redacted, Workload).status.admission.pod_set_assignments[0].topology_assignment.all_domains
    assert [domain.values for domain in domains] == [(host.name,) for host in redacted.all(Node)]


def test_a_dump_full_of_secrets_gives_none_away():
    snapshot = read_files([str(DUMPS / "secrets-in-settings-and-messages.json.gz")])
    credentials = "SECRET|Xk29fPq7LmZ4|Qw3rTy7UiOp9|LS0tLS1CRUdJT|api-key|wandb|postgres|AcmeFraudModel"

    assert not re.findall(credentials, text_of(snapshot).replace('"AcmeFraudModel":1', ""))
    assert not re.findall(f"(?i){credentials}|acme|11111111-2222|4471123|123456789012", text_of(redact(snapshot)))
