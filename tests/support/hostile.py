"""A cluster whose names and messages try everything that text can try."""

from tests.support.build import ago, batch_job, condition, namespace, node, obj, pod_spec

KUEUE = "kueue.x-k8s.io/v1beta2"
TEXT = (
    "=cmd|calc **bold** `tick` ``` <img src=x onerror=alert(1)> <a href='https://evil.example'>a</a> "
    "![i](//evil.example/i.png) https://evil.example $x^2$ :smile: -> %{x} &amp; \x1b[31m"
)
AS_SHOWN = TEXT.replace("\x1b", "\\x1b")
NAME = "=<b>x<b> **y** $z$ [l](evil.example) `t` \x1b[0m"
NAME_AS_SHOWN = NAME.replace("\x1b", "\\x1b")


def hostile_objects():
    """The job NAME waits in a LocalQueue that leads to a missing ClusterQueue; a flavor NAME labels the node."""
    job = batch_job(NAME, suspend=True, gpu=1, meta={"labels": {"kueue.x-k8s.io/queue-name": "main"}})
    pod_sets = [{"name": "main", "count": 1, "template": {"spec": pod_spec(gpu=1)}}]
    conditions = [condition("QuotaReserved", "False", "Pending", TEXT), condition("Evicted", message=TEXT)]
    workload = obj(
        KUEUE,
        "Workload",
        "hostile",
        "team",
        owner=job,
        spec={"queueName": "main", "podSets": pod_sets},
        status={"conditions": conditions},
    )
    about = {"kind": "Workload", "namespace": "team", "name": "hostile", "uid": workload["metadata"]["uid"]}
    quota = {"name": NAME, "resources": [{"name": "nvidia.com/gpu", "nominalQuota": "64"}]}
    groups = [{"coveredResources": ["nvidia.com/gpu"], "flavors": [quota]}]
    return [
        namespace("kube-system", age=0),
        namespace("team"),
        node("n1", labels={"pool": "a"}, gpu=8, cpu=8),
        job,
        workload,
        obj(
            "v1",
            "Event",
            "e",
            "team",
            involvedObject=about,
            type="Warning",
            reason=NAME,
            message=TEXT,
            lastTimestamp=ago(1),
        ),
        obj(KUEUE, "ResourceFlavor", NAME, spec={"nodeLabels": {"pool": "a"}}),
        obj(KUEUE, "LocalQueue", "main", "team", spec={"clusterQueue": TEXT}),
        obj(KUEUE, "ClusterQueue", NAME, spec={"resourceGroups": groups, "cohortName": NAME}),
    ]
