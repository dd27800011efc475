"""Each checked fix of the recordings with claimed devices, carried out under the real scheduler and controllers."""

import jsonpatch
import pytest

from dashboard.model.codec import to_builtins
from dashboard.model.core import Node
from dashboard.model.devices import ResourceSlice
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod
from dashboard.whatif.fixes import fixes_for
from tests.support.cluster_scheduler import pods_in, scheduling
from tests.support.cluster_server import eventually
from tests.support.recordings import CASES, recorded_report, truth

# No Kueue runs here, and two of the faults can be mended only by a driver.
LEFT_OUT = ("dra/driver-published-nothing", "dra/pool-half-published")
MENDABLE = [
    case
    for case in CASES
    if case.startswith("dra/")
    and truth(case)["jobs"]
    and "kueue" not in truth(case)["versions"]
    and case not in LEFT_OUT
]


def as_its_author_wrote(raw):
    meta = {key: raw["metadata"][key] for key in ("name", "namespace", "labels") if key in raw["metadata"]}
    if raw["kind"] == "Job":
        del raw["spec"]["selector"], raw["spec"]["template"]["metadata"]["labels"]
    return {"apiVersion": raw["apiVersion"], "kind": raw["kind"], "metadata": meta, "spec": raw["spec"]}


def carry_out(cluster, objects, before, edit):
    """As a person would: new hardware appears, and a job is deleted and then submitted with its spec changed."""
    after = edit.apply(before)
    raw = {(o["kind"], o["metadata"].get("namespace", ""), o["metadata"]["name"]): o for o in objects}
    for target in edit.targets:
        old, new = target.find(before), target.find(after)
        original = raw.get((target.kind.KIND, target.namespace, target.name))
        if old is None and isinstance(new, Node | ResourceSlice):
            cluster.restore([to_builtins(new)])
        elif old is None:
            cluster.create(to_builtins(new))
        elif new is None:
            cluster.delete(original)
        else:
            change = jsonpatch.make_patch(to_builtins(old)["spec"], to_builtins(new)["spec"])
            changed = original | {"spec": jsonpatch.apply_patch(original["spec"], change)}
            if isinstance(new, BatchJob | Pod) and new.uid != old.uid:
                cluster.delete(original)
                cluster.create(as_its_author_wrote(changed))
            else:
                cluster.patch(original, {"spec": dict.fromkeys(original["spec"]) | changed["spec"]})
    return after


@pytest.mark.usefixtures("start_scheduler")  # for its check that the programs are there
@pytest.mark.parametrize("case", MENDABLE)
def test_every_checked_fix_gets_the_job_its_nodes(cluster, case):
    report = recorded_report(case)
    (verdict,) = report.verdicts
    job = verdict.job
    checked = [fix for fix in fixes_for(report, job) if fix.checked]
    assert checked
    for fix in checked:
        cluster.empty()
        after = carry_out(cluster, cluster.load(case), report.snapshot, fix.edit)
        owner = after.get(BatchJob, job.name, job.namespace)

        def placed(wanted=owner.spec.parallelism if owner else 1):
            pods = [pod for pod in pods_in(cluster, job.namespace) if not pod["metadata"].get("deletionTimestamp")]
            own = [
                p for p in pods if job.name in (p["metadata"]["name"], p["metadata"].get("labels", {}).get("job-name"))
            ]
            return sum(bool(pod["spec"].get("nodeName")) for pod in own) == wanted

        assert not placed()
        with scheduling(cluster):
            eventually(placed, fix.summary, patience=60)
