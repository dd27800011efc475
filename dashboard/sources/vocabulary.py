"""What `--redact` leaves as it is: the words of Kubernetes and of the schedulers. docs/snapshots.md lists them."""

import re

_NAMESPACES = "default kube-system kube-public kube-node-lease kueue-system volcano-system scheduler-plugins"
_SCHEDULERS = """
    default-scheduler kube-scheduler scheduler-plugins-scheduler scheduler-config topo-aware-scheduler
    topo-aware-scheduler-config kai-scheduler koord-scheduler yunikorn kueue kueue-controller-manager
    kueue-manager-config c1f6bfd2.kueue.x-k8s.io volcano volcano-scheduler volcano-scheduler-configmap
    volcano-controller volcano-controllers volcano-admission root system-cluster-critical system-node-critical
"""
_ROLES = "head launcher leader master submitter worker"
_RESOURCES = "cpu memory pods storage ephemeral-storage"
_KEYS = """
    app controller-uid job-name pod-template-hash pod-group-name pod-group.scheduling.sigs.k8s.io
    sla-waiting-time metadata.name
"""
_VALUES = "true false none best-effort restricted single-numa-node hard soft linux windows with-exclusive-resources"

NAMES = frozenset(" ".join((_NAMESPACES, _SCHEDULERS, _ROLES, _RESOURCES, _KEYS, _VALUES)).split())

_PROSE = """
    a align all an and are at available be by can capacity check cluster container data exist flavor for gang group
    has in insufficient is it job max min namespace no node nodes not of on or overused pod priority queue quota ready
    request requests resource resources schedule set taint the to topology used workload
    after allocate cannot claims deactivated due invalid rejected timeout waiting
    affinity/selector anti-affinity back-off non-empty pre-filter re-queuing
"""
PROSE = frozenset(_PROSE.split())
"""In a message these are the scheduler's words, even where a label or an object happens to have one as its name."""

SCHEDULER_IMAGE = re.compile(
    r"(?:.*/)?(?P<public>(?:kueue|kube-scheduler|vc-scheduler|vc-controller-manager|vc-webhook-manager)(?![^:@])"
    r"(?::latest|:v?\d+\.\d+(?:\.\d+)?(?:-(?:alpha|beta|rc)\.?\d+)?)?)(?P<rest>[^/]*)"
)

_PUBLIC_DOMAIN = (
    r"(?!node-role\.|[^/]*\.(?:storageclass|deviceclass)\.)(?:[a-z0-9-]+\.)*"
    r"(?:kubernetes\.io|k8s\.io|x-k8s\.io|volcano\.sh|koordinator\.sh|kubeflow\.org|ray\.io|helm\.sh|argoproj\.io)"
    r"|nvidia\.com|amd\.com|(?:gpu\.)?intel\.com|habana\.ai|huawei\.com|(?:cloud\.)?google\.com|karpenter\.sh"
    r"|(?:eks|vpc)\.amazonaws\.com|aws\.amazon\.com|kubernetes\.azure\.com|(?:scheduling\.)?run\.ai|kai\.scheduler"
    r"|workload\.codeflare\.dev|k8stopoawareschedwg|queuelens"
)
_PUBLIC_KEY = re.compile(
    rf"(?:{_PUBLIC_DOMAIN})/[\w.-]+|(?:batch|apps)/v\d\w*|count/(?:pods|jobs\.batch)"
    r"|node-role\.kubernetes\.io/(?:control-plane|master|worker)|hugepages-\d+[KMG]i"
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[KMGTPE]i?|[kn])?|(?:\d+(?:\.\d+)?(?:h|m|s|ms))+|\d+/\d+|0\.0\.0\.0")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_public(token: str) -> bool:
    """A stock name, a key or resource of a public project, a number, or a random id."""
    return token in NAMES or any(pattern.fullmatch(token) for pattern in (_NUMBER, _PUBLIC_KEY, _UUID))
