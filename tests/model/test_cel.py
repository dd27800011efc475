"""Device selectors. The results are those of Kubernetes' documentation of its CEL libraries."""

import subprocess
import sys

import pytest

from dashboard.model.cel.selector import CannotEvaluate, DeviceTable
from dashboard.model.codec import from_builtins
from dashboard.model.devices import ResourceSlice
from tests.support.devices import ATTRIBUTES, CAPACITY, DRIVER, device, resource_slice


def results(expression, *devices):
    published = from_builtins(ResourceSlice, resource_slice("node", list(devices))).spec.devices
    return DeviceTable([(DRIVER, each.details) for each in published]).evaluate(expression)


GPU = device("gpu", {"model": "H100", "cores": 0, "other.example.com/ok": False, "v": {"version": "10.0.0"}}, "81559Mi")


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        (f"{CAPACITY}.memory.isGreaterThan(quantity('9Gi'))", True),
        (f"{CAPACITY}.memory.compareTo(quantity('80Gi')) >= 0", False),
        ("quantity('1Gi') == quantity('1024Mi') && quantity('50k').sub(20000).asInteger() == 30000", True),
        ("quantity('500m').isInteger() || isQuantity('1.3G i')", False),
        (f"{ATTRIBUTES}.v.isGreaterThan(semver('9.9.9'))", True),
        ("semver('1.0.0-rc.10').isGreaterThan(semver('1.0.0-rc.9'))", True),
        ("semver('1.0.0-rc.1').isLessThan(semver('1.0.0')) && semver('1.0.0+a') == semver('1.0.0+b')", True),
        ("isSemver('v1.2', true) && !isSemver('v1.2')", True),
        (f"{ATTRIBUTES}.cores == 0 && !device.attributes['other.example.com'].ok", True),
        ("has(device.attributes['absent.example.com'].model)", False),
        ("'absent.example.com' in device.attributes && device.attributes['absent.example.com'].ok", False),
        (f"{ATTRIBUTES}.profile == 'x' || {ATTRIBUTES}.model == 'H100'", True),
        ("\"device.attributes['a'].b\".size() == 24", True),
        (f"{ATTRIBUTES}.profile == 'x'", "no such key: profile"),
        ("device.attributes['absent.example.com'].model == 'x'", "no such key: model"),
        (f"{ATTRIBUTES}.v == '10.0.0'", "no such overload"),
        (f"{ATTRIBUTES}.model.isGreaterThan(semver('1.0.0'))", "no such overload"),
        (f"{ATTRIBUTES}.model", "the result is not a bool"),
    ],
)
def test_result(expression, result):
    assert results(expression, GPU) == [result]


def test_a_selector_that_looks_at_every_attribute_tells_devices_apart_by_any():
    assert results(f"size({ATTRIBUTES}) == 1", device("a", {"x": 1}), device("b", {"x": 1, "y": 1})) == [True, False]


def doubled(times):
    binds = "".join(f"cel.bind(v{n + 1}, v{n} + v{n}, " for n in range(times))
    return f"cel.bind(v0, 'ab', {binds}v{times}.contains('c'){')' * (times + 1)}"


TEN = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("device.driver ==", "not valid CEL"),
        ("url('https://example.com').getHost() == ''", "function that queuelens lacks"),
        ("true || " * 2000 + "true", "longer than"),
        (doubled(25), "cost too much"),
        (f"{TEN}.all(a, {TEN}.all(b, {TEN}.all(c, {TEN}.all(d, {TEN}.all(e, true)))))", "cost too much"),
        ("device.driver.replace('', device.driver) == ''", "cost too much"),
        ("device.attributes[device.driver + 'x'].model == ''", "without naming it"),
    ],
    ids=["syntax", "function", "length", "doubling", "loops", "squaring", "computed domain"],
)
def test_what_is_not_evaluated_says_why(expression, reason):
    with pytest.raises(CannotEvaluate, match=reason):
        results(expression, GPU)


def test_an_attribute_that_is_a_list_is_not_evaluated():
    with pytest.raises(CannotEvaluate, match="links is a list"):
        results(f"{ATTRIBUTES}.links == 1", device("gpu", {"links": {"ints": [1]}}))


@pytest.mark.parametrize(("claims", "loaded"), [("[]", False), ("[claim(exactly(1))]", True)])
def test_only_a_claim_loads_the_library(claims, loaded):
    script = f"""
import sys
from dashboard.queries.idle import idle_capacity
from tests.support.build import *
from tests.support.devices import *
claims = {claims}
waiting = pod("train", cpu=99, spec=from_claims("shared") if claims else None)
report = analyse(listing(device_class(), *gpu_node("a", 4), waiting, *claims))
idle = idle_capacity(report).idle.value
print(len(report.verdicts), len(report.findings.found), idle, "cel_expr_python" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"1 0 4 {loaded}\n"
