"""Builders of Volcano's vGPUs. The node has two cards of 16,000 MiB and ten shares each."""

from dashboard.model.vgpu import ASSIGNED, CORES, MEMORY, NUMBER, REGISTER
from tests.support.build import node
from tests.support.volcano import FIRST_TIER, cluster, conf, gang


def t4(mode="hami-core", **annotations):
    made = node("t4", cpu=64, **{NUMBER: 20, MEMORY: 32000, CORES: 200})
    cards = "".join(f"GPU-{name}secret,10,16000,NVIDIA-Tesla T4,true,{mode}:" for name in "ab")
    made["metadata"]["annotations"] = {REGISTER: cards, **annotations}
    return made


def shared(*parts, version="v1.15.1", **arguments):
    given = {f"deviceshare.{name}": value for name, value in {"VGPUEnable": True, **arguments}.items()}
    plugins = ("predicates", {"name": "deviceshare", "arguments": given})
    return cluster(conf(FIRST_TIER, plugins), t4(), *parts, version=version)


def asking(name="job", cards=1, memory=None, cores=None, annotations=None, **rest):
    asked = {key: amount for key, amount in {NUMBER: cards, MEMORY: memory, CORES: cores}.items() if amount}
    return gang(name, pods={"annotations": annotations}, cpu=1, **asked, **rest)


def on_card(card, memory, cores=0):
    assigned = {ASSIGNED: f"GPU-{card}secret,NVIDIA,{memory},{cores}:"}
    return asking(f"on-{card}", 1, memory, cores, assigned, on="t4")
