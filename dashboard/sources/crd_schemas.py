"""What the API server accepts in a queue, cohort or flavor, as JSON Schema.

These are the rules of the CRDs of Kueue up to v0.19.2, Volcano up to v1.15, KAI up to v0.20 and scheduler-plugins'
ElasticQuota. Where releases differ, the widest rule is taken. The webhooks' rules for quotas are checked by
`diagnosis`. A schema's `says` is the message for a value that breaks it.
"""

from dashboard.model.codec import Json
from dashboard.model.groups import ElasticQuota
from dashboard.model.kai import KaiQueue
from dashboard.model.kueue import ClusterQueue, Cohort, LocalQueue, ResourceFlavor
from dashboard.model.meta import Object
from dashboard.model.volcano import VolcanoQueue


def _object(*required: str, **properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _list(items: Json, least: int = 0, most: int | None = None) -> Json:
    return {"type": "array", "items": items, "minItems": least} | ({"maxItems": most} if most else {})


def _map(values: Json) -> Json:
    return {"type": "object", "additionalProperties": values}


def _enum(*values: str) -> Json:
    return {"enum": values}


def _has(**fields: Json) -> Json:
    return {"properties": fields, "required": list(fields)}


def _rules(*rules: tuple[Json, Json, str]) -> Json:
    """Each rule is a condition, what must then hold, and the words for it. They mirror the CRDs' CEL rules."""
    return {"allOf": [{"if": when, "then": {"not": {"not": then}, "says": says}} for when, then, says in rules]}


_ANY: Json = {}
_TEXT = {"type": "string"}
_NUMBER = {"type": "number"}
_INTEGER = {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1}
# kubectl reads YAML 1.1, in which these words are booleans too.
_BOOLEAN = {"if": _TEXT, "then": {"pattern": "(?i)^(y|yes|on|n|no|off)$", "says": "must be true or false"}} | {
    "else": {"type": "boolean"}
}
_QUANTITY = {"type": ["integer", "string"], "says": "must be a whole number or a string, so put it in quotes"}
_DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = _TEXT | {
    "maxLength": 253,
    "pattern": rf"^({_DNS_LABEL}(\.{_DNS_LABEL})*)?$",  # some releases' webhooks drop an empty one
    "says": "must be a name of at most 253 lower-case letters, digits, '-' and '.'",
}
_LABEL_VALUE = _TEXT | {
    "maxLength": 63,
    "pattern": r"^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$",
    "says": "must be a string of at most 63 letters, digits, '-', '_' and '.'",
}
_LABELS = _map(_LABEL_VALUE)
_RESOURCES = _map(_QUANTITY)
_EFFECT = _enum("NoSchedule", "PreferNoSchedule", "NoExecute")
_STOP_POLICY = _enum("None", "Hold", "HoldAndDrain")
_FAIR_SHARING = _object(weight=_QUANTITY)
_TRY_NEXT = _enum("TryNextFlavor")

_METADATA = _object(
    name=_NAME,
    labels=_LABELS,
    annotations=_map(_TEXT),
    **dict.fromkeys(("generateName", "namespace", "selfLink", "uid", "resourceVersion", "generation"), _ANY),
    **dict.fromkeys(("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"), _ANY),
    **dict.fromkeys(("ownerReferences", "finalizers", "managedFields"), _ANY),
)

_QUOTA = _object(
    "name", "nominalQuota", name=_TEXT, nominalQuota=_QUANTITY, borrowingLimit=_QUANTITY, lendingLimit=_QUANTITY
)
_FLAVOR_QUOTAS = _object("name", "resources", name=_NAME, resources=_list(_QUOTA, 1, 64))
_RESOURCE_GROUPS = _list(
    _object("coveredResources", "flavors", coveredResources=_list(_TEXT, 1, 64), flavors=_list(_FLAVOR_QUOTAS, 1, 64)),
    most=16,
)
_REQUIREMENT = _object(
    "key", "operator", key=_TEXT, operator=_enum("In", "NotIn", "Exists", "DoesNotExist"), values=_list(_TEXT)
) | _rules(
    (_has(operator=_enum("In", "NotIn")), _has(values={"minItems": 1}), "needs values for its operator"),
    (_has(values={"minItems": 1}), {"not": _has(operator=_enum("Exists", "DoesNotExist"))}, "must have no values"),
)
_CHECK = _object("name", name=_TEXT, onFlavors=_list(_NAME))


def _cluster_queue(borrow: tuple[str, ...], preempt: tuple[str, ...], **own_fields: Json) -> Json:
    """`borrow` and `preempt` are the older words for MayStopSearch that a version still takes."""
    return _object(
        resourceGroups=_RESOURCE_GROUPS,
        queueingStrategy=_enum("StrictFIFO", "BestEffortFIFO"),
        namespaceSelector=_object(matchLabels=_LABELS, matchExpressions=_list(_REQUIREMENT)),
        flavorFungibility=_object(
            whenCanBorrow=_enum("MayStopSearch", "TryNextFlavor", *borrow),
            whenCanPreempt=_enum("MayStopSearch", "TryNextFlavor", *preempt),
            preference=_enum("BorrowingOverPreemption", "PreemptionOverBorrowing"),
        )
        | _rules(
            (
                _has(preference=_ANY),
                {
                    "properties": {"whenCanBorrow": _TRY_NEXT, "whenCanPreempt": _TRY_NEXT},
                    "required": ["whenCanBorrow"],
                },
                "may have a preference only if whenCanBorrow and whenCanPreempt are both TryNextFlavor",
            )
        ),
        preemption=_object(
            reclaimWithinCohort=_enum("Never", "LowerPriority", "Any"),
            withinClusterQueue=_enum("Never", "LowerPriority", "LowerOrNewerEqualPriority"),
            borrowWithinCohort=_object(policy=_enum("Never", "LowerPriority"), maxPriorityThreshold=_INTEGER),
        ),
        stopPolicy=_STOP_POLICY,
        fairSharing=_FAIR_SHARING,
        **own_fields,
    )


_CLUSTER_QUEUE_V1BETA1 = _cluster_queue(
    ("Borrow",),
    ("Preempt",),
    cohort=_NAME,
    admissionChecks=_list(_TEXT),
    admissionChecksStrategy=_object(admissionChecks=_list(_CHECK)),
    admissionScope=_object("admissionMode", admissionMode=_TEXT),
)
_CLUSTER_QUEUE_V1BETA2 = _cluster_queue(
    (),
    (),
    cohortName=_NAME,
    admissionChecksStrategy=_object("admissionChecks", admissionChecks=_list(_CHECK, 1, 64)),
    admissionScope=_object(
        "admissionMode", admissionMode=_enum("UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing")
    ),
    concurrentAdmissionPolicy=_object(
        "migration",
        migration=_object(
            "mode",
            mode=_enum("TryPreferredFlavors", "RetainFirstAdmission"),
            constraints=_object(lastAcceptableFlavorName=_NAME),
        ),
    ),
)
_COHORT_V1ALPHA1 = _object(parent=_NAME, resourceGroups=_RESOURCE_GROUPS, fairSharing=_FAIR_SHARING)
_COHORT = _object(parentName=_NAME, resourceGroups=_RESOURCE_GROUPS, fairSharing=_FAIR_SHARING)
_LOCAL_QUEUE = _object(clusterQueue=_NAME, stopPolicy=_STOP_POLICY, fairSharing=_FAIR_SHARING)

_EXISTS = _has(operator=_enum("Exists"))
_TOLERATION = _object(
    key=_TEXT, operator=_enum("Equal", "Exists"), value=_TEXT, effect=_EFFECT, tolerationSeconds={"type": "integer"}
) | _rules(
    ({"not": _has(key=_ANY)}, _EXISTS, "needs the operator Exists, since it has no key"),
    (_EXISTS, {"not": _has(value={"minLength": 1})}, "must have no value, since its operator is Exists"),
    (_has(tolerationSeconds=_ANY), _has(effect=_enum("NoExecute")), "needs the effect NoExecute for tolerationSeconds"),
)
_RESOURCE_FLAVOR = _object(
    nodeLabels=_LABELS | {"maxProperties": 8},
    nodeTaints=_list(_object("key", "effect", key=_TEXT, value=_TEXT, effect=_EFFECT, timeAdded=_TEXT), most=8),
    tolerations=_list(_TOLERATION, most=8),
    topologyName=_NAME,
) | _rules((_has(topologyName=_ANY), _has(nodeLabels={"minProperties": 1}), "needs nodeLabels beside topologyName"))

_NODE_GROUPS = _object(
    requiredDuringSchedulingIgnoredDuringExecution=_list(_TEXT),
    preferredDuringSchedulingIgnoredDuringExecution=_list(_TEXT),
)
_VOLCANO_QUEUE = _object(
    weight=_INTEGER | {"minimum": 0, "maximum": 65535},  # Volcano's webhook turns 0 into 1
    priority=_INTEGER | {"minimum": 0},
    capability=_RESOURCES,
    deserved=_RESOURCES,
    guarantee=_object(resource=_RESOURCES),
    reclaimable=_BOOLEAN,
    parent=_NAME,
    type=_TEXT,
    dequeueStrategy=_enum("fifo", "traverse"),
    affinity=_object(nodeGroupAffinity=_NODE_GROUPS, nodeGroupAntiAffinity=_NODE_GROUPS),
    extendClusters=_list(_object(name=_TEXT, weight=_INTEGER, capacity=_RESOURCES)),
)

_KAI_BOUNDS = _object(quota=_NUMBER, limit=_NUMBER, overQuotaWeight=_NUMBER)
_KAI_QUEUE = _object(
    displayName=_TEXT,
    parentQueue=_TEXT,
    priority={"type": "integer"},
    resources=_object(cpu=_KAI_BOUNDS, gpu=_KAI_BOUNDS, memory=_KAI_BOUNDS),
    preemptMinRuntime=_TEXT,
    reclaimMinRuntime=_TEXT,
)

_SPECS: dict[type[Object], dict[str, Json]] = {
    ClusterQueue: {"v1beta1": _CLUSTER_QUEUE_V1BETA1, "v1beta2": _CLUSTER_QUEUE_V1BETA2},
    Cohort: {"v1alpha1": _COHORT_V1ALPHA1, "v1beta1": _COHORT, "v1beta2": _COHORT},
    LocalQueue: {"v1beta1": _LOCAL_QUEUE, "v1beta2": _LOCAL_QUEUE},
    ResourceFlavor: {"v1beta1": _RESOURCE_FLAVOR, "v1beta2": _RESOURCE_FLAVOR},
    VolcanoQueue: {"v1beta1": _VOLCANO_QUEUE},
    KaiQueue: {"v2": _KAI_QUEUE},
    ElasticQuota: {"v1alpha1": _object(min=_RESOURCES, max=_RESOURCES)},
}
SCHEMAS = {
    kind: {
        version: _object(apiVersion=_ANY, kind=_ANY, metadata=_METADATA, spec=spec, status=_ANY)
        for version, spec in specs.items()
    }
    for kind, specs in _SPECS.items()
}
"""By kind and version."""

RENAMED = {
    "cohort": "cohortName",
    "cohortName": "cohort",
    "parent": "parentName",
    "parentName": "parent",
    "admissionChecks": "admissionChecksStrategy",
}
"""What a field is called in the kind's other versions."""
