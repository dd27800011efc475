"""What `--redact` leaves as it is: the words of Kubernetes and of the schedulers. docs/snapshots.md lists them."""

import re

from dashboard.model.meta import ANNOTATIONS_IN_USE
from dashboard.model.settings import SETTINGS_FILES
from dashboard.sources.scheduler_words import WORDS

_NAMESPACES = "default kube-system kube-public kube-node-lease kueue-system volcano-system scheduler-plugins"
_SCHEDULERS = """
    default-scheduler kube-scheduler scheduler-plugins-scheduler scheduler-config topo-aware-scheduler
    topo-aware-scheduler-config kai-scheduler koord-scheduler yunikorn kueue kueue-controller-manager
    kueue-manager-config c1f6bfd2.kueue.x-k8s.io volcano volcano-scheduler volcano-scheduler-configmap
    volcano-controller volcano-controllers volcano-admission root system-cluster-critical system-node-critical
    cluster-autoscaler cluster-autoscaler-status karpenter karpenter-leader-election
"""
_ROLES = "head launcher leader main master submitter worker"
_RESOURCES = "cpu memory pods nodes storage ephemeral-storage"
_KEYS = """
    app controller-uid job-name pod-template-hash pod-group.scheduling.sigs.k8s.io metadata.name
"""
_VALUES = """
    true false none best-effort restricted single-numa-node hard soft linux windows with-exclusive-resources binpack
    spread
"""
_CONSTANTS = "K8sJobMode CPUs GPUs Back-off Non-preemptible"

NAMES = frozenset(" ".join((_NAMESPACES, _SCHEDULERS, _ROLES, _RESOURCES, _KEYS, _VALUES, _CONSTANTS)).split()).union(
    (file.STOCK_KEY for file in SETTINGS_FILES), (key for key in ANNOTATIONS_IN_USE if "/" not in key)
)

_PROSE = """
    a align all an and are at available be by can capacity check cluster container data exist flavor for gang group
    has in insufficient is it job max min namespace no node nodes not of on or overused pod priority queue quota ready
    request requests resource resources schedule set taint the to topology used workload
    after allocate cannot claims deactivated due invalid rejected timeout waiting
    accommodate admitted condition core cpus multiple per requested tasks unschedulable workloads
    backoff been exceed exceeded exhausted have limit limits nodepool reached scale-up size total
    affinity/selector anti-affinity back-off non-empty non-preemptible pre-filter re-queuing
"""
PROSE = frozenset(_PROSE.split())
"""In a message these are the scheduler's words, even where a label or an object happens to have one as its name."""

_DOMAINS = """
    kubernetes.io k8s.io x-k8s.io sigs.k8s.io volcano.sh koordinator.sh kubeflow.org ray.io helm.sh argoproj.io
    fluxcd.io nvidia.com amd.com intel.com habana.ai huawei.com google.com gke.io karpenter.sh k8s.aws eks.amazonaws.com
    vpc.amazonaws.com aws.amazon.com kubernetes.azure.com run.ai kai.scheduler codeflare.dev k8stopoawareschedwg
    openshift.io queuelens
"""
_DOMAIN = re.compile(rf"(?:(.+?)\.)??(?:{'|'.join(map(re.escape, _DOMAINS.split()))})")
_BUILT_IN_GROUPS = ("batch", "apps", "count")

_VERSION = r"v\d{1,2}(?:(?:alpha|beta)\d{1,2})?"
DURATION = r"(?:\d{1,5}(?:\.\d{1,9})?(?:h|m|s|ms)){1,4}"
_PUBLIC_FORM = re.compile(
    rf"{_VERSION}|v?[01]\.\d{{1,2}}\.\d{{1,2}}|{DURATION}|(?:hugepages-)?\d{{1,4}}[KMGT]i|0\.\d{{1,3}}|0\.0\.0\.0"
)
_TERM_PART = re.compile(rf"{_VERSION}|\d+(?:gb?)?|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^-._/]")
_SMALL_PART = re.compile(rf"{_VERSION}|\d{{1,3}}(?:gb?)?")
_AMOUNT_ENDINGS = ("count", "index", "size", "fraction", "memory", "seconds", "time", "min-member", "min-available")


def is_term(text: str) -> bool:
    """Made of the schedulers' words and up to two small numbers: `NoSchedule`, `numa-aware`, `mig-1g.5gb`."""
    others = [part for part in _TERM_PART.findall(text) if part.lower() not in WORDS]
    return len(others) <= 2 and all(map(_SMALL_PART.fullmatch, others))


def is_public(token: str) -> bool:
    """A stock name, a version, a constant, or a public project's domain, key or resource."""
    if token in NAMES or _PUBLIC_FORM.fullmatch(token):
        return True
    if token.isalpha():
        return not token.islower() and is_term(token)  # no object's name has a capital
    domain, _, name = token.partition("/")
    if "." not in domain and not name:
        return False
    found = _DOMAIN.fullmatch(domain)
    return is_term(f"{found[1] or ''}/{name}") if found else domain in _BUILT_IN_GROUPS and is_term(name)


def holds_amount(key: str) -> bool:
    """Whether a number under this label or annotation is a count or a time. Any other number may be an identifier."""
    return key.endswith(_AMOUNT_ENDINGS) and is_public(key)
