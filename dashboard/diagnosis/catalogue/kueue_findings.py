"""Problems in Kueue's configuration."""

from dashboard.diagnosis.catalogue.entry import FindingEntry, Lesson, Severity

FINDINGS: tuple[FindingEntry, ...] = (
    FindingEntry(
        code="config/cohort-quota-is-additive",
        title="A Cohort's quota adds to its queues'",
        meaning="A Cohort's `nominalQuota` is extra quota to share. It is not a total, and caps nothing.",
        detected="A Cohort and a queue below it both have nominal quota for one flavor and resource.",
        fix="For one total, keep the quota on the queues alone or on the Cohort alone.",
        limits="It is legal, and often meant.",
        lesson=Lesson.COHORT_QUOTA_ADDS,
        severity=Severity.NOTICE,
    ),
    FindingEntry(
        code="config/quota-far-below-capacity",
        title="Quota is far below the hardware",
        meaning=(
            "Jobs are refused while most of the flavor's nodes stand idle. Often the quota was written as a number "
            "of nodes."
        ),
        detected="All nominal quota for a flavor and resource is at most a tenth of what its nodes can allocate.",
        fix="Raise `nominalQuota`. For `cpu` it counts cores.",
        limits="The threshold is queuelens's own. The nodes may be meant for work outside Kueue.",
        lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/quota-exceeds-capacity",
        title="Quota is above the hardware",
        meaning="Kueue can admit more than the nodes hold, and such jobs then sit with pending pods.",
        detected=(
            "All nominal quota for a flavor and resource is above what its nodes can allocate, for a resource that "
            "some node offers."
        ),
        fix="Lower the quota, add nodes, or use topology-aware scheduling or a provisioning check.",
        limits="It is normal for a pool that autoscales.",
        lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/flavor-matches-no-node",
        title="Flavor matches no node",
        meaning="Jobs admitted on this flavor get a node selector that nothing satisfies.",
        detected="The flavor has quota, and no node has all its `nodeLabels`.",
        fix="Correct the flavor's labels or the nodes'.",
        limits="It is normal for a pool that is scaled to zero.",
        lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/flavor-taint-undeclared",
        title="Flavor's nodes have an undeclared taint",
        meaning=(
            "Kueue admits jobs on the flavor, and their pods cannot be scheduled unless they tolerate the taint "
            "themselves."
        ),
        detected=(
            "Each of its nodes has a `NoSchedule` or `NoExecute` taint that is in neither its `nodeTaints` nor its "
            "`tolerations`."
        ),
        fix=(
            "Add a toleration to the flavor so that every job gets it, or list the taint so that only jobs which "
            "tolerate it are admitted."
        ),
        limits=(
            "A webhook may add the toleration, as is common for GPUs. The taints of cordoned or unready nodes count "
            "too: restore such nodes, rather than tolerate them."
        ),
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/dangling-reference",
        title="Reference to something that does not exist",
        meaning=(
            "A queue, Cohort or flavor names an absent object. One missing flavor or check stops a whole ClusterQueue."
        ),
        detected="A LocalQueue's ClusterQueue, a listed flavor or AdmissionCheck, or a flavor's Topology is absent.",
        fix="Create the object, or correct the name.",
        limits="In a set of manifests, the object may be in a file that was not given.",
        severity=Severity.ERROR,
    ),
    FindingEntry(
        code="config/namespace-selector-unset",
        title="Queue admits from no namespace",
        meaning="An absent `namespaceSelector` matches nothing.",
        detected="The ClusterQueue has no `namespaceSelector`.",
        fix="Set `namespaceSelector: {}` for all namespaces, or select some.",
        limits="A queue that exists only to lend its quota may be meant so.",
        severity=Severity.ERROR,
    ),
    FindingEntry(
        code="config/cohort-cycle",
        title="Cohorts form a cycle",
        meaning=(
            "The API accepts Cohorts that are each other's parents, and every queue below them then admits nothing."
        ),
        detected="Following the parents from the Cohort leads back to it.",
        fix="Remove one parent link. Kueue 0.11 crashes on a cycle, so there delete one of the Cohorts.",
        limits="Every Cohort of the cycle must be in the input.",
        lesson=Lesson.NESTED_COHORTS,
        severity=Severity.ERROR,
    ),
    FindingEntry(
        code="config/cohort-name-typo",
        title="Cohort name may be a typo",
        meaning="Any name makes a cohort, so a misspelt one silently cuts the queue off from its peers.",
        detected=(
            "The queue is the only member of a cohort with no object, whose name is within two edits of a Cohort "
            "object or of a cohort with several members."
        ),
        fix="Correct the queue's cohort.",
        limits="It is a guess: short or numbered names are near each other by design.",
        lesson=Lesson.NESTED_COHORTS,
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/queue-name-annotation",
        title="Queue is named in an annotation",
        meaning=(
            "From Kueue 0.15 only the label counts. Such a job waits for ever if it is suspended, and otherwise runs "
            "outside all quota."
        ),
        detected="A job that has not ended has `kueue.x-k8s.io/queue-name` as an annotation and not as a label.",
        fix="Move it to the labels.",
        limits="Kueue's version is guessed from the API version where its Deployment was not read.",
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/holder-runs-nothing",
        title="Quota is held for nothing",
        meaning="A Workload keeps quota that no job will use.",
        detected="It has held quota for 10 minutes with no owner, or since it was evicted.",
        fix="Delete the Workload, or see why its evicted pods do not stop.",
        limits="A Workload may be created by hand to reserve quota. An owner of an unknown kind is taken to exist.",
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/guarantee-not-reclaimable",
        title="Lent quota cannot be taken back",
        meaning=(
            "The queue's nominal quota is no guarantee: what others have borrowed returns only when their jobs end."
        ),
        detected="Some of its unused nominal quota is not available, and its `reclaimWithinCohort` is `Never`.",
        fix="Set `preemption.reclaimWithinCohort: Any`, or keep quota back with a `lendingLimit`.",
        limits="It shows only while the quota is lent. Never preempting may be the policy.",
        lesson=Lesson.RECLAIM,
        severity=Severity.NOTICE,
    ),
    FindingEntry(
        code="config/pod-missing-flavor-selector",
        title="Pod is not tied to its flavor",
        meaning="The pod is charged to a flavor but may run on any node.",
        detected="Its Workload is admitted, and its `nodeSelector` lacks a label of a flavor assigned to its pod set.",
        fix=(
            "For an MPIJob's launcher, upgrade mpi-operator to v0.8.0. Otherwise recreate the pod from its owner's "
            "current template."
        ),
        limits=(
            "A label added to the flavor or changed after admission looks the same. Pods whose pod set cannot be told "
            "are skipped."
        ),
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/webhook-would-refuse",
        title="Kueue would refuse the object",
        meaning="Applying this object would fail.",
        detected=(
            "A value is negative, a limit is set without a parent, a queue's `lendingLimit` is above its "
            "`nominalQuota`, a resource or flavor is listed twice, a flavor's resources differ from the "
            "`coveredResources`, or `borrowWithinCohort` is set without reclaim. In a what-if, also a change to a "
            "LocalQueue's `clusterQueue` or an AdmissionCheck's `controllerName`, which are immutable."
        ),
        fix="Correct the field that is named.",
        limits="Only these rules are checked, not the whole schema.",
        severity=Severity.ERROR,
    ),
)
