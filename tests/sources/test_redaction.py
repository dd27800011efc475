import gzip
import re
from dataclasses import replace

import pytest

from dashboard.model.core import ConfigMap, Event, Node
from dashboard.model.fingerprint import ATTRIBUTE, counted_pods, reported_fingerprint
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.settings import KueueConfiguration
from dashboard.model.snapshot import Coverage, Malformed, State
from dashboard.model.volcano import HyperNode
from dashboard.sources.redaction import redact
from dashboard.sources.saved import snapshot_bytes
from tests.support.build import condition, node, obj, paste, pod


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
        "ClusterQueue secret doesn't exist",
        "references missing ResourceFlavor(s): other, secret.",
        "Inactive clusters: [secret]",
        "1 node(s) had untolerated taint {team: secret}",
        'secret-mount failed for "secret"',
        "Deleted pod: secret-7",
        "Preempted secret/secret",
        "GET https://secret.example:8443/x",
    ],
)
def test_a_message_loses_the_name_of_something_that_is_not_in_the_snapshot(message):
    assert "secret" not in only(redact(paste(obj("v1", "Event", "e", message=message))), Event).message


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
