from dashboard.model.codec import from_builtins, to_json
from dashboard.model.pod import Pod
from dashboard.sources.cluster.interning import shared
from tests.support.build import pod
from tests.support.recordings import recorded_snapshot


def kept(name, node, cpu):
    return shared(from_builtins(Pod, pod(name, on=node, cpu=cpu)))


def test_pods_of_one_template_keep_one_copy_of_it_and_their_own_nodes():
    first, second = kept("a", "n1", "1"), kept("b", "n2", "1")
    assert first.spec.containers is second.spec.containers
    assert (first.spec.node_name, second.spec.node_name) == ("n1", "n2")


def test_an_equal_quantity_stays_as_each_pod_wrote_it():
    written = [kept("a", "n", cpu).spec.containers[0].resources.requests["cpu"].written for cpu in ("1", "1000m")]
    assert written == ["1", "1000m"]


def test_every_recorded_pod_is_unchanged():
    pods = list(recorded_snapshot("mixed/showcase").all(Pod))
    assert pods
    assert to_json([shared(each) for each in pods]) == to_json(pods)
