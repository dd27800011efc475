"""Why Kueue holds a job back, in the order of its checks."""

from dashboard.diagnosis.catalogue.entry import CauseEntry, Lesson, Party, Stage
from dashboard.diagnosis.catalogue.kueue_findings import FINDINGS
from dashboard.diagnosis.verdict import Outlook

__all__ = ["CAUSES", "FINDINGS"]

CAUSES: tuple[CauseEntry, ...] = (
    CauseEntry(
        code="kueue/controller-down",
        title="Kueue is not running",
        meaning="Kueue's controller has stopped, so nothing is admitted and every status is frozen.",
        detected="The Lease `c1f6bfd2.kueue.x-k8s.io` was not renewed within its duration.",
        fix="Restore the `kueue-controller-manager` Deployment; its pods' events and log say why it stopped.",
        limits="Without that Lease, as when leader election is off, a dead controller cannot be seen.",
        stage=Stage.SUBMITTED,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/job-not-managed",
        title="Kueue ignores the job",
        meaning="The job is suspended, and Kueue will never resume it because it does not manage it.",
        detected=(
            "It has no Workload, and it lacks the label `kueue.x-k8s.io/queue-name`, or Kueue's Configuration leaves "
            "out its kind or namespace."
        ),
        fix=(
            "Add the label. Otherwise add the kind to `integrations.frameworks` or widen "
            "`managedJobsNamespaceSelector`, and restart Kueue."
        ),
        limits=(
            "A job that its owner suspended on purpose looks the same. Kueue reads its Configuration only when it "
            "starts."
        ),
        stage=Stage.SUBMITTED,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/priority-class-missing",
        title="Priority class does not exist",
        meaning="Kueue cannot work out the job's priority, so it creates no Workload and reports nothing.",
        detected=(
            "The label `kueue.x-k8s.io/priority-class`, or without it the pods' `priorityClassName`, names a class "
            "that is absent."
        ),
        fix="Correct the name, or create the class.",
        limits="Needs the priority classes and the namespace's Workloads to have been read.",
        stage=Stage.SUBMITTED,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/deactivated",
        title="Workload is deactivated",
        meaning=(
            "A person or Kueue switched the Workload off. Kueue does so after a rejected check, too many requeues or "
            "the maximum execution time."
        ),
        detected="The Workload's `spec.active` is false.",
        fix=(
            "Cure what led to it, then set `spec.active` to true. If Kueue deactivated it, delete the Workload so "
            "that a new one is made."
        ),
        limits="Who set the field is not recorded. Deleting a pod group's Workload deletes its pods.",
        stage=Stage.QUEUE,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/requeue-backoff",
        title="Backing off after a timeout",
        meaning="The job was admitted, its pods were not ready in time, and Kueue waits before it tries again.",
        detected="`Requeued` is false with reason `PodsReadyTimeout`, and `requeueAt` lies ahead.",
        fix="Cure whatever kept the pods from starting, or it will happen again.",
        limits=(
            "The pods are gone, so only their template is tested against the nodes. A slow image pull leaves no trace."
        ),
        stage=Stage.QUEUE,
        outlook=Outlook.WAITING,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/local-queue-missing",
        title="LocalQueue does not exist",
        meaning="The job names a LocalQueue that is not in its namespace.",
        detected="No LocalQueue has the Workload's `spec.queueName` in that namespace.",
        fix="Correct the label `kueue.x-k8s.io/queue-name`, or create the LocalQueue.",
        limits="The suggested name is only the nearest spelling.",
        stage=Stage.QUEUE,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/queue-stopped",
        title="Queue is stopped",
        meaning="Someone has put the LocalQueue or ClusterQueue on hold. A stopped ClusterQueue still lends its quota.",
        detected="Its `stopPolicy` is `Hold` or `HoldAndDrain`.",
        fix="Set `stopPolicy: None` when the reason for the hold has passed.",
        limits="Why it was stopped is not in the objects.",
        stage=Stage.QUEUE,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
        deliberate=True,
    ),
    CauseEntry(
        code="kueue/cluster-queue-missing",
        title="ClusterQueue does not exist",
        meaning="The job's LocalQueue leads nowhere.",
        detected="No ClusterQueue has the LocalQueue's `spec.clusterQueue` as its name.",
        fix="Create the ClusterQueue. The LocalQueue's field cannot be edited, so to point it elsewhere, recreate it.",
        limits="Where ClusterQueues were not read, this rests on Kueue's own message.",
        stage=Stage.QUEUE,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/cluster-queue-inactive",
        title="ClusterQueue is inactive",
        meaning="One broken reference stops the whole queue, even for jobs that would not use it.",
        detected=(
            "A flavor, Topology or AdmissionCheck that it needs is absent, a check is not active, its MultiKueue "
            "checks conflict, or it is being deleted."
        ),
        fix="Create or repair the object that is named, or take it out of the queue.",
        limits="Where those kinds were not read, this rests on the queue's `Active` condition.",
        stage=Stage.QUEUE,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/admission-gated",
        title="Admission is gated",
        meaning="Another controller has asked Kueue not to consider the job yet.",
        detected="The Workload has the annotation `kueue.x-k8s.io/admission-gated-by`.",
        fix="Ask the controller that is named, or remove the annotation from the job.",
        limits="What that controller waits for is not known.",
        stage=Stage.QUEUE,
        outlook=Outlook.UNKNOWN,
        party=Party.TENANT,
        deliberate=True,
    ),
    CauseEntry(
        code="kueue/cohort-cycle",
        title="Cohorts form a cycle",
        meaning=(
            "The Cohorts above the queue are each other's parents. Nothing below them is admitted, though the queue "
            "says it is active."
        ),
        detected="Following the parents from the queue comes back to a Cohort already seen.",
        fix="Remove one parent link. Kueue 0.11 crashes on a cycle, so there delete one of the Cohorts.",
        limits="Later causes are worked out as if the cycle's parent links were all cut.",
        lesson=Lesson.NESTED_COHORTS,
        stage=Stage.QUEUE,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/behind-strict-fifo-head",
        title="Behind the head of a StrictFIFO queue",
        meaning="A StrictFIFO queue tries only its first Workload, even if others would fit.",
        detected="Another Workload in line has a higher priority, or the same and an earlier time.",
        fix="Cure the head's cause, raise this job's priority, or use `queueingStrategy: BestEffortFIFO`.",
        limits=(
            "With admission fair sharing the order is approximate. Before Kueue 0.19, ties within one second are "
            "arbitrary."
        ),
        stage=Stage.QUEUE,
        outlook=None,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/namespace-not-selected",
        title="Namespace is not allowed",
        meaning="The ClusterQueue does not take jobs from this namespace.",
        detected=(
            "Its `namespaceSelector` rejects the Namespace's labels. An absent selector matches nothing, and `{}` "
            "matches everything."
        ),
        fix="Label the namespace, or widen the selector.",
        limits="Needs the Namespace, unless the selector uses only its name.",
        stage=Stage.QUEUE,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/invalid-requests",
        title="Requests are not valid",
        meaning="The pods could never be created, so Kueue does not admit the job.",
        detected=(
            "With LimitRange defaults applied, a request is above its limit, or a container or pod is outside a "
            "LimitRange's `min` or `max`."
        ),
        fix=(
            "Change the job's resources or the LimitRange. After changing only the LimitRange, set the Workload's "
            "`spec.active` to false and back."
        ),
        limits="`maxLimitRequestRatio` is not checked, by Kueue or here.",
        stage=Stage.QUOTA,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/resource-not-covered",
        title="Resource is not in the queue",
        meaning="A resource that the ClusterQueue does not list is not unlimited: it blocks the job.",
        detected="The job requests a resource that is in none of the queue's `coveredResources`.",
        fix=(
            "Give the queue quota for it, drop the request, or add it to `resources.excludeResourcePrefixes` in "
            "Kueue's Configuration."
        ),
        limits="Without Kueue's Configuration, an excluded or transformed resource may be reported wrongly.",
        stage=Stage.QUOTA,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/flavor-mismatch",
        title="No flavor suits the job",
        meaning="Every flavor that offers a resource which the job needs rules its pods out.",
        detected=(
            "Each such flavor has a taint that is not tolerated, labels that contradict the pods' selector, or no "
            "topology with the level asked for."
        ),
        fix="Change the job's selector, tolerations or topology request, or add a suitable flavor to the queue.",
        limits="Only the flavors are compared, not real nodes. Which label keys count depends on Kueue's version.",
        stage=Stage.QUOTA,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/exceeds-max-quota",
        title="Larger than the queue can ever get",
        meaning="The job would not fit even if nothing else ran, so waiting never helps.",
        detected=(
            "On every eligible flavor, its request is above the queue's ceiling: its own quota and all that it may "
            "borrow."
        ),
        fix="Shrink the job, or raise the quota or limit that binds.",
        limits="In a pasted file, the cohort's other queues may be missing, which makes the ceiling look lower.",
        lesson=Lesson.LIMITS,
        stage=Stage.QUOTA,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
    CauseEntry(
        code="kueue/awaiting-preemption",
        title="Waiting for preempted jobs to stop",
        meaning="Kueue has evicted other jobs for this one, and they still hold their quota.",
        detected="A Workload with quota is evicted as `Preempted`, and its message has this Workload's uid.",
        fix="Wait. If it takes long, see why the victim's pods or its controller do not stop.",
        limits="Another job may take the quota first.",
        lesson=Lesson.RECLAIM,
        stage=Stage.QUOTA,
        outlook=Outlook.WAITING,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/quota-lent",
        title="The queue's own quota is lent out",
        meaning="The job is within its queue's nominal quota, but other queues have borrowed it.",
        detected="The request is above what is available, yet the queue's usage with it stays within `nominalQuota`.",
        fix=(
            "Set `preemption.reclaimWithinCohort: Any`, or keep quota back with a `lendingLimit`. Under "
            "`LowerPriority`, the job must outrank the borrowers."
        ),
        limits="Lending is into a pool, so no borrower holds this queue's quota in particular.",
        lesson=Lesson.RECLAIM,
        stage=Stage.QUOTA,
        outlook=Outlook.WAITING,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/borrowing-limit",
        title="At a borrowing limit",
        meaning="The cohort has the quota free, but the queue or a Cohort above it may not borrow more.",
        detected="The request is above what is available, and would fit without the `borrowingLimit`s.",
        fix="Wait for jobs under that limit to end, or raise it by the shortfall.",
        limits="Where limits are nested, raising one may reveal the next.",
        lesson=Lesson.LIMITS,
        stage=Stage.QUOTA,
        outlook=Outlook.WAITING,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/lending-limit",
        title="A peer keeps idle quota back",
        meaning="Enough quota is idle, but its owner does not lend it.",
        detected="The request is above what is available, and would fit without the tree's `lendingLimit`s.",
        fix="Wait, or ask the owner to raise its `lendingLimit`.",
        limits="The peer that keeps the most is named; several may have to raise theirs.",
        lesson=Lesson.LIMITS,
        stage=Stage.QUOTA,
        outlook=Outlook.WAITING,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/quota-in-use",
        title="Quota is in use",
        meaning="Other jobs hold the quota that this one needs.",
        detected=(
            "The request is above what is available and within the ceiling, and lifting no one kind of limit would "
            "make it fit."
        ),
        fix="Wait, end holders that run nothing, allow preemption, or add the shortfall to the quota.",
        limits="It counts quota that is reserved, not real load, and cannot say when the holders will end.",
        lesson=Lesson.COHORT_QUOTA_ADDS,
        stage=Stage.QUOTA,
        outlook=Outlook.WAITING,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/topology-no-fit",
        title="No topology domain has room",
        meaning="The pods must be close together, and no rack, block or other domain has room for them all.",
        detected=(
            "Whole pods are counted on each Ready, uncordoned node of the flavor, and summed for each domain of the "
            "required level."
        ),
        fix="Free or add nodes in one domain, or ask for the topology as `preferred`.",
        limits="Each pod set is tested alone. Slices, pod set groups and preemption for topology are not modelled.",
        lesson=Lesson.FRAGMENTATION,
        stage=Stage.QUOTA,
        outlook=None,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/quota-held-for-peer",
        title="Quota is set aside for a peer",
        meaning=(
            "The job fits only by borrowing, and Kueue keeps that quota for the head of a StrictFIFO queue with a "
            "better claim."
        ),
        detected=(
            "Such a head waits for the same flavor and resource, can preempt nobody, and with its request set aside "
            "this job no longer fits."
        ),
        fix="Cure that head's cause, or set `reclaimWithinCohort: Any` on its queue.",
        limits="Under fair sharing Kueue may take the two in another order.",
        lesson=Lesson.RECLAIM,
        stage=Stage.QUOTA,
        outlook=None,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/waiting-for-pods-ready",
        title="Blocked by a job that is not ready",
        meaning="Kueue admits one job at a time, and the last one has not started.",
        detected=(
            "`waitForPodsReady.blockAdmission` is on, and a Workload in any queue holds quota without `PodsReady`."
        ),
        fix="Cure or delete that job, or turn `blockAdmission` off.",
        limits="Needs Kueue's Configuration. Kueue evicts the unready job when its timeout runs out.",
        stage=Stage.CHECKS,
        outlook=None,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/admission-check-pending",
        title="Waiting for an admission check",
        meaning=(
            "Another controller, such as the autoscaler or MultiKueue, must approve the job. It usually holds its "
            "quota meanwhile."
        ),
        detected=(
            "The Workload has quota and a check that is not `Ready`, or it is backing off after a check asked for a "
            "retry."
        ),
        fix="Ask that check's controller; for provisioning, read the ProvisioningRequest.",
        limits="ProvisioningRequests and MultiKueue's worker clusters are not read.",
        stage=Stage.CHECKS,
        outlook=Outlook.UNKNOWN,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/not-retried",
        title="Kueue has not tried it again",
        meaning="The reason for which Kueue refused the job is gone, but nothing made Kueue look again.",
        detected="Every other check passes, Kueue wrote a refusal, and the Workload has not changed for 60 seconds.",
        fix=(
            "Set the Workload's `spec.active` to false and then to true. If Kueue had deactivated it, delete the "
            "Workload."
        ),
        limits="A cause that queuelens does not model would look the same. So would quota that was freed a moment ago.",
        stage=Stage.QUOTA,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="kueue/not-unsuspended",
        title="Admitted but still suspended",
        meaning="Kueue admitted the job and holds its quota, but the job was not resumed or was suspended again.",
        detected="The Workload has been admitted for 60 seconds, and its owner is suspended.",
        fix="Stop any GitOps tool from managing the `suspend` field, or delete the stale Workload.",
        limits="Who last wrote the field is not read.",
        stage=Stage.PODS,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
    ),
)
