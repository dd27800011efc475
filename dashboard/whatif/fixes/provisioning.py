"""Advice for a job that waits for an autoscaler to answer its ProvisioningRequest."""

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.autoscaling import is_refused_with_room, newest_request
from dashboard.model.kueue import AdmissionCheck
from dashboard.quota.kueue.activity import PROVISIONING


def provisioning_advice(index: Index, job: Job, check_name: str) -> str:
    """Empty unless the job holds quota and the check is one that provisions."""
    check, workload = index.snapshot.get(AdmissionCheck, check_name), job.workload
    if not (check and check.spec.controller_name == PROVISIONING and workload and workload.status.admission):
        return ""
    request = newest_request(index, workload)
    if request is None or request.status.is_true("Provisioned"):
        return ""
    kind = request.spec.provisioning_class_name
    config = f"the ProvisioningRequestConfig {check.spec.parameters.name}" if check.spec.parameters else "its config"
    if is_refused_with_room(index, job, request):
        return (
            f"Take the check {check.name} off ClusterQueue {workload.status.admission.cluster_queue}, since the "
            "present nodes have room for this job. To keep growing on demand, limit the check with onFlavors to a "
            "second flavor, listed after the present one."
        )
    if not request.status.conditions:
        return f"Run an autoscaler that serves the class {kind}, or change provisioningClassName in {config}."
    if not request.spec.adds_nodes:
        return f"Free nodes, or set provisioningClassName in {config} to a class that, unlike {kind}, adds them."
    return (
        f"Read the autoscaler's log for the ProvisioningRequest {request.name}. If it is refused, raise the maximum "
        "size of a node group that suits the job's pods, or add such a group in another zone."
    )
