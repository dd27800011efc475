"""Builders of device classes, slices and claims."""

from tests.support.build import node, obj, pod

API = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"
ATTRIBUTES = f"device.attributes['{DRIVER}']"
CAPACITY = f"device.capacity['{DRIVER}']"
ADMIN_ACCESS = {"resource.kubernetes.io/admin-access": "true"}
"""The label of a namespace whose claims may ask for it."""
_TYPES = {bool: "bool", int: "int", str: "string"}


def selectors(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name=DRIVER, *expressions, **spec):
    """By default, every device of the driver that has the class's name."""
    written = selectors(*expressions or [f"device.driver == '{name}'"])
    return obj(API, "DeviceClass", name, spec={"selectors": written, **spec})


def device(name, attributes=None, memory=None, **fields):
    """An attribute is a plain value, or what the API has, such as `{"version": "1.2.3"}`."""
    typed = {key: v if isinstance(v, dict) else {_TYPES[type(v)]: v} for key, v in (attributes or {}).items()}
    return {"name": name, "attributes": typed, "capacity": {"memory": {"value": memory}} if memory else {}, **fields}


def gpus(count, attributes=None, **fields):
    return [device(f"gpu-{n}", attributes, **fields) for n in range(count)]


def resource_slice(pool, devices, *, driver=DRIVER, generation=1, of=1, part=0, where=None, age=10):
    """On the node that has the pool's name, unless `where` says otherwise."""
    written = {"name": pool, "generation": generation, "resourceSliceCount": of}
    spec = {"driver": driver, "pool": written, "devices": devices, **(where or {"nodeName": pool})}
    return obj(API, "ResourceSlice", f"{pool}-{driver}-{generation}-{part}", spec=spec, age=age)


def gpu_node(name, devices, **keywords):
    """A node with its slice. `devices` is a count or a list."""
    listed = gpus(devices) if isinstance(devices, int) else devices
    return [node(name, **{"cpu": 16} | keywords), resource_slice(name, listed)]


def exactly(count=1, *expressions, of=DRIVER, **fields):
    """A count of `"All"` is that allocation mode."""
    amount = {"allocationMode": "All"} if count == "All" else {"allocationMode": "ExactCount", "count": count}
    return {"deviceClassName": of, "selectors": selectors(*expressions), **amount, **fields}


def claim_spec(*requests, match=None, **fields):
    """The requests are named `r0`, `r1` and so on. A list is a `firstAvailable`, with `a0`, `a1` and so on."""
    written = [
        {"name": f"r{n}", "firstAvailable": [{"name": f"a{i}", **each} for i, each in enumerate(request)]}
        if isinstance(request, list)
        else {"name": f"r{n}", "exactly": request}
        for n, request in enumerate(requests)
    ]
    return {"devices": {"requests": written, "constraints": [{"matchAttribute": match}] if match else [], **fields}}


def template(*requests, name="gpus", ns="team", age=10, **keywords):
    return obj(API, "ResourceClaimTemplate", name, ns, age=age, spec={"spec": claim_spec(*requests, **keywords)})


def claim(*requests, name="shared", ns="team", **keywords):
    return obj(API, "ResourceClaim", name, ns, spec=claim_spec(*requests, **keywords))


def from_template(name="gpus"):
    """For a pod's spec."""
    return {"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": name}]}


def from_claims(*names):
    return {"resourceClaims": [{"name": name, "resourceClaimName": name} for name in names]}


def allocated(name, on, devices, *, users=(), driver=DRIVER, ns="team", pool=None, age=10, **result):
    """A claim that holds these devices of a node for these pods."""
    results = [{"request": "r0", "driver": driver, "pool": pool or on, "device": each, **result} for each in devices]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}
    status = {
        "allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}},
        "reservedFor": [{"resource": "pods", **{key: u["metadata"][key] for key in ("name", "uid")}} for u in users],
    }
    return obj(
        API, "ResourceClaim", name, ns, age=age, spec=claim_spec(exactly(len(devices), of=driver)), status=status
    )


def holder(name, on, *numbers, **keywords):
    """A running pod, and its claim on the GPUs with these numbers."""
    user = pod(name, on=on, spec=from_claims(name), **keywords)
    return [user, allocated(name, on, [f"gpu-{n}" for n in numbers], users=[user])]
