"""The findings that only a what-if raises, because they are about a change and not about a state."""

from dashboard.diagnosis.codes import FindingType, Severity

NAMESPACE_MISSING = FindingType(
    code="config/namespace-missing",
    title="The namespace does not exist",
    meaning="The API server would refuse the object, so the what-if leaves it out.",
    detected="In a what-if, a new object names a namespace that neither the cluster nor the change has.",
    fix="Correct `metadata.namespace`, or create the namespace first.",
    limits="Needs the cluster's Namespaces. A manifest with no namespace is taken to be for `default`.",
    severity=Severity.ERROR,
)
DRAIN_BLOCKED = FindingType(
    code="config/drain-blocked",
    title="A disruption budget would stop the drain",
    meaning="The API server would refuse to evict some pods, so the drain would not finish.",
    detected=(
        "In a what-if, a drained pod has two PodDisruptionBudgets, or its budget allows fewer disruptions than the "
        "drain needs, counting one more for each replacement that starts."
    ),
    fix="Make room for the replacements, wait for the pods to end, or agree on a looser budget with their owner.",
    limits="A replacement that gets a node is taken to become ready.",
    severity=Severity.ERROR,
)
QUOTA_CUT_BELOW_USE = FindingType(
    code="config/quota-cut-below-use",
    title="Quota is cut below what is in use",
    meaning=(
        "The jobs that run go on, but on quota that is no longer theirs. New jobs wait until use has fallen or they "
        "can borrow, and a queue that lends may preempt the running ones."
    ),
    detected=(
        "In a what-if, a ClusterQueue's `nominalQuota`, a Volcano Queue's `capability` or a ResourceQuota is lowered "
        "below its use, or a change to a ClusterQueue or Cohort leaves its tree with less quota than is in use."
    ),
    fix="Check the number for a typo. If the cut is meant, make it once the jobs have ended, or acknowledge it.",
    limits="Needs the cluster: manifests alone do not say what is in use.",
    severity=Severity.WARNING,
)
