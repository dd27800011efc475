from tests.support.build import namespace, node, pod
from tests.support.cli import run, run_json, saved
from tests.support.hostile import NAME, NAME_AS_SHOWN
from tests.support.numa import two_zones
from tests.support.recordings import dump_path

INCIDENT = ("--from", dump_path("numa/two-pods-on-zone-zero"))
APART = ("--from", dump_path("numa/gpus-and-cpus-apart"))


def rows(output):
    return [line.split() for line in output.splitlines()]


def test_the_pipe_gets_plain_rows_that_stand_alone():
    output = run("numa", *INCIDENT).stdout
    assert ["worker-node-a", "node-0", "cpu", "10", "36", "26", "28%"] in rows(output)
    assert ["worker-node-a", "node-1", "cpu", "0", "36", "36", "0%"] in rows(output)
    assert not {"\x1b", "█"} & set(output)


def test_the_incident_is_explained_without_being_asked():
    for command in (["numa"], ["numa", "worker-node-a"], ["check"]):
        output = run(*command, *INCIDENT).stdout
        assert "LeastAllocated, ranks nodes" in output
        assert "the kubelet then takes the lowest-numbered NUMA zone that fits" in output


def test_a_terminal_gets_bars():
    assert "████" in run("numa", *INCIDENT, env={"TTY_COMPATIBLE": "1", "COLUMNS": "100"}).stdout


def test_one_node_with_its_pods_and_what_is_stranded():
    output = run("numa", "Node/gpu-1", *APART).stdout
    assert "Stranded in node-1: 26 CPUs free, but no GPU left beside them." in output
    assert "Largest pod that still fits node-0: 4 CPUs, 176 GiB of memory and 4 GPUs." in output
    assert "apps/svc-3" in output
    assert "gpu-2" not in output
    assert "apps/svc-3" not in run("numa", "gpu-1", "-n", "team-a", *APART).stdout


def test_json():
    answer = run_json("numa", *INCIDENT)
    figures = {"capacity": "40", "allocatable": "36", "available": "26", "used": "10", "stranded": "0"}
    assert answer["zones"][0] == {"node": "worker-node-a", "zone": "node-0", "resource": "cpu", **figures}
    settings = {"policy": "single-numa-node", "scope": "pod", "freshness": "fresh"}
    (only,) = answer["nodes"]
    assert only.items() >= {"node": "worker-node-a", **settings}.items()
    assert only["shared"] == {"cpu": "0", "memory": "0"}


def test_where_a_shape_fits():
    (fit,) = run_json("numa", "--fit", "cpu=27,memory=1Gi", *INCIDENT)["fits"]
    assert (fit["answer"], fit["zones"]) == ("fits", ["node-1"])
    assert "fits 0 of 1 node" in run("numa", "--fit", "cpu=37", *INCIDENT).stdout
    assert "fits 1 of 1 node" in run("numa", "--fit", "cpu=37", "--burstable", *INCIDENT).stdout


def test_wrong_usage():
    assert "Did you mean 'worker-node-a'?" in run("numa", "worker-nod-a", *INCIDENT, status=2).stderr
    assert "not a Kubernetes quantity" in run("numa", "--fit", "memory=1GB", *INCIDENT, status=2).stderr
    assert "--fit" in run("numa", "--burstable", *INCIDENT, status=2).stderr


def test_no_zones_is_told_apart_from_zones_not_read(tmp_path):
    objects = node("a", cpu=8), pod("p", on="a", cpu=2)
    output = run("numa", "--from", saved(tmp_path, namespace("kube-system"), *objects)).stdout
    assert "No node reports NUMA zones." in output
    assert ["a", "whole", "node", "cpu", "2", "8", "6", "25%"] in rows(output)
    pasted = saved(tmp_path, *objects)
    assert "No NUMA zones were read." in run("numa", "--from", pasted).stdout
    assert "NodeResourceTopology" in run_json("numa", "--from", pasted)["source"]["unknown"]


def test_a_name_cannot_drive_the_terminal(tmp_path):
    output = run("numa", "--from", saved(tmp_path, *two_zones(NAME, policy="none"))).stdout
    assert NAME_AS_SHOWN in output
    assert "\x1b" not in output


def test_nodes_that_cannot_be_judged_are_not_counted_as_refusals(tmp_path):
    path = saved(tmp_path, node("small", cpu=1), node("large", cpu=8))
    assert "may fit 1 of 2 nodes; what was read cannot tell" in run("numa", "--fit", "cpu=2", "--from", path).stdout


def test_a_shape_may_ask_for_ephemeral_storage(tmp_path):
    disks = [node(name, cpu=8) for name in ("large", "small")]
    for each, size in zip(disks, ("100Gi", "5Gi"), strict=True):
        each["status"]["allocatable"]["ephemeral-storage"] = size
    path = saved(tmp_path, namespace("kube-system"), *disks)
    fits = run_json("numa", "--fit", "cpu=1,ephemeral-storage=10Gi", "--from", path)["fits"]
    assert [(fit["node"], fit["answer"]) for fit in fits] == [("large", "fits"), ("small", "no room")]
