"""Upstream's terms, explained where they appear."""

import re
from collections.abc import Mapping

from dashboard.model.sentence import parts_of
from dashboard.ui.markup import Content, Html, tag

TERMS: Mapping[str, str] = {
    "AdmissionCheck": "A further approval, such as provisioning nodes, that Kueue awaits after reserving quota.",
    "admitted": "Kueue has reserved quota and every admission check has passed, so the job may create pods.",
    "allocatable": "What a node or zone offers to pods: its capacity less what is set aside for the system.",
    "borrowingLimit": "The most that a queue or cohort may use above its own nominal quota.",
    "capability": "The hard upper limit of a Volcano queue.",
    "ceiling": "The most that a queue could get if all other work ended.",
    "ClusterQueue": "Kueue's cluster-wide queue. It holds the quota; jobs reach it through a LocalQueue.",
    "cohort": "Queues that lend each other unused quota. A Cohort's own quota is added to theirs; it is not a cap.",
    "cordoned": "Marked unschedulable, so that the node takes no new pods.",
    "deserved": "The share that Volcano works out for a queue. Use above it can be reclaimed.",
    "evicted": "Kueue took the job's quota back, for any reason, and stopped its pods.",
    "fair sharing": "Kueue serves first, and preempts last, the queue that borrows least for its weight.",
    "flavor": "A ResourceFlavor: one kind of node, such as a GPU model. Quota is set for each flavor.",
    "gang": "Pods that must start together or not at all.",
    "kubelet": "The agent on each node. It, not the scheduler, picks a pod's NUMA zone.",
    "lendingLimit": "The most of its unused quota that a queue lets others borrow.",
    "LocalQueue": "Kueue's queue in a namespace. Jobs name it, and it points at a ClusterQueue.",
    "minMember": "How many of a gang's pods must be placed before any of them is.",
    "NodeResourceTopology": "A node's report of what each of its NUMA zones has free.",
    "nominal quota": "The quota that a queue or Cohort owns, before any borrowing or lending.",
    "NUMA zone": "A processor with the memory and devices nearest to it.",
    "PodGroup": "The object that tells a scheduler which pods form a gang.",
    "position": "Its place among the pending jobs of its queue, in the order that the scheduler tries them.",
    "preempted": "Stopped to make room for another job.",
    "reclaimWithinCohort": "Whether a queue may preempt borrowers to get its own quota back.",
    "ResourceQuota": "Kubernetes' own limit on a namespace. It refuses pods, whatever the queue allows.",
    "StrictFIFO": "A queue in which no job may pass an older one of the same priority.",
    "taint": "A mark on a node that keeps out every pod that does not tolerate it.",
    "Workload": "Kueue's record of a job: what it asks for, and whether it was admitted.",
}

# A term inside a name, such as gpu-cohort or Workload/a/b, is not the term.
_TERM = re.compile(rf"(?<![\w/.-])({'|'.join(TERMS)}|Cohort)(?![\w/-])")


def term(name: str, label: str = "") -> Html:
    return tag("abbr.term", label or name, title=TERMS[name])


def explained(sentence: str) -> list[Content]:
    """Any plain text, with a tooltip on the first use of each term."""
    pieces = [each for part in parts_of(sentence) for each in (_TERM.split(part) if isinstance(part, str) else [part])]
    shown: list[Content] = list(pieces)
    for word in {piece for piece in pieces if isinstance(piece, str) and _TERM.fullmatch(piece)}:
        shown[pieces.index(word)] = term(word if word in TERMS else word.lower(), word)
    return shown
