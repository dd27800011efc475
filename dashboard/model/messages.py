"""Which messages are kept when objects are read, and what is cut out of those.

A message is free text, into which runtimes and operators copy command lines, logs and connection strings. So only
those that a rule reads or a page shows are kept. Of any other, the reason and the time remain.
"""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import force_setattr

_SCHEDULING_KINDS = "Workload PodGroup Queue ClusterQueue LocalQueue NodeClaim NodePool ProvisioningRequest"
SCHEDULING_KINDS = frozenset(_SCHEDULING_KINDS.split())
"""Only schedulers and autoscalers report on these, so the message of any Event about one is kept."""

_EVENT_REASONS = {
    "schedulers": "FailedScheduling Scheduled Unschedulable Preempted Evict Evicted TaintManagerEviction",
    "Kueue": "CreatedWorkload FinishedWorkload Suspended Started Stopped ErrWorkloadCompose",
    "job controllers": """
        FailedCreate SuccessfulCreate SuccessfulDelete Resumed Completed BackoffLimitExceeded DeadlineExceeded
        PodGroupPending PodGroupError ExecuteAction
    """,
    "autoscalers": """
        TriggeredScaleUp NotTriggerScaleUp FailedScaleUp ScaledUpGroup ScaleUpFailed FailedToScaleUpGroup
        ScaleUpTimedOut Nominated
    """,
    "devices": "FailedResourceClaimCreation FailedPrepareDynamicResources",
    "the kubelet": """
        FailedMount FailedAttachVolume FailedMapVolume FailedCreatePodSandBox NetworkNotReady TopologyAffinityError
        SMTAlignmentError UnexpectedAdmissionError
    """,
}
EVENT_REASONS = frozenset(" ".join(_EVENT_REASONS.values()).split())

_CONDITION_TYPES = {
    "pods and nodes": "PodScheduled DisruptionTarget PodResizePending Ready",
    "Kueue": """
        QuotaReserved Admitted Evicted Preempted Requeued PodsReady Finished DeactivationTarget Active
        WaitingForReplacementPods BlockedOnPreemptionGates
    """,
    "gangs": "Unschedulable Scheduled PodGroupScheduled PodGroupInitiallyScheduled",
    "jobs": "Suspended Complete Completed Failed FailureTarget ReplicaFailure",
    "autoscalers": """
        Launched Registered Initialized NodeClassReady ValidationSucceeded Accepted Provisioned BookingExpired
        CapacityRevoked
    """,
}
CONDITION_TYPES = frozenset(" ".join(_CONDITION_TYPES.values()).split())

_WAITING_REASONS = """
    ErrImagePull ImagePullBackOff ErrImageNeverPull InvalidImageName CreateContainerConfigError CrashLoopBackOff
"""
WAITING_REASONS = frozenset(_WAITING_REASONS.split())
"""Of a container. The runtime's other errors quote its command."""

_LEFT_OUT = "…"
_HINT = re.compile(
    r"exec|command|cmd|arg|entrypoint|env|hook|logs|--|@|://|pass|pwd|token|secret|credential|key|bearer|basic|"
    r"eyj|hf_|gh._|sk-|xox|akia|asia"
)
"""Few messages have any of these in lower case, and the patterns below are slow to compile and to run."""
_COMMAND = (
    r"""(?is)((?<![\w./-])(?<!pod set )(?:exec|command|cmd|args|arguments|entrypoint|hook)(?=:| ?[=(\["'`])"""
    r"|\.(?:command|args|env)(?=[\[:])|\benv(?=: ?\[)|\bavailable logs|(?<![\w-])(?=--[a-z]|-----BEGIN)).*"
)
"""Nothing marks where a command, a log or a key ends, so the rest of the message goes with it."""
_URL = r"""://(?:\S*@)?([^\s/?#"']*)(?:[/?#][^\s"']*)?"""
_CREDENTIAL = (
    r"(?i)"
    r"""((?:password|passwd|pwd|token|secret|credentials?|(?:api|access|account|secret|private)[-_]?key)["']?[=:] ?"""
    r"""|\b(?:bearer|authorization: basic) )(?:…|"[^"]*"|'[^']*'|\S+)"""
    r"|(?<![\w./:-])[\w.-]+:[^\s@]{1,200}(?=@(?!sha\d))"
    r"|(?-i:\b(?:eyJ|hf_|gh[opsu]_|sk-(?=[\w-]{40})|xox[abp]-|AKIA|ASIA)[\w.-]{12,})"
)


def trim_message(record: Struct, message: str, in_use: bool = True) -> None:
    """Sets a record's `message` to what is kept of it. Call it in `__post_init__`, so that no source can skip it."""
    force_setattr(record, "message", _without_secrets(message) if in_use else "")


@lru_cache(maxsize=4096)
def _without_secrets(message: str) -> str:
    if not _HINT.search(message.lower()):
        return message
    message = re.sub(_COMMAND, lambda found: f"{found[1]} {_LEFT_OUT}" if found[1] else _LEFT_OUT, message)
    return re.sub(_CREDENTIAL, rf"\1{_LEFT_OUT}", re.sub(_URL, r"://\1", message))
