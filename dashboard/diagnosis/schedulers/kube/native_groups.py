"""The parts of Kubernetes 1.37's gang API that are not modelled. Its plain PodGroups are as those of 1.36."""

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.groups import NativePodGroup


def beyond_the_model(job: Job) -> Unchecked | None:
    """It is final where the checks on the job's own pods would mislead."""
    if not isinstance(job.group, NativePodGroup):
        return None
    if job.group.spec.resource_claims:
        return Unchecked("its pods share resource claims through their PodGroup, which is not modelled", final=True)
    if parent := job.group.spec.parent_composite_pod_group_name:
        # Until its siblings are there the scheduler holds the pods without a word, as if it were absent.
        reason = f"its PodGroup starts together with others under the CompositePodGroup {parent}, which is not modelled"
        return Unchecked(reason, final=not pod_messages(job))
    return None
