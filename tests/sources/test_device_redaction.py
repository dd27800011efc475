import gzip

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.sources.files import read_bytes
from dashboard.sources.redaction import redacted_bytes
from tests.support.build import listing, pod
from tests.support.devices import ATTRIBUTES, DRIVER, device, device_class, exactly, from_template, gpu_node, template

DEVICES = [device(f"gpu-{n}", {"zebra": f"okapi-{n}", "serial": 987650 + n % 2}) for n in range(3)]


@pytest.mark.parametrize(
    ("claim", "code"),
    [
        (template(exactly(2, f"{ATTRIBUTES}.zebra.matches('^okapi-[01]$')")), "unknown/should-fit"),
        (template(exactly(3, f"{ATTRIBUTES}.zebra.matches('^okapi-[01]$')")), "node/pod-too-large"),
        (template(exactly(1, f"{ATTRIBUTES}.okapi")), "dra/selector-error"),
        (template(exactly(1, "okapi('zebra')")), "unknown/cannot-tell"),
        (template(exactly(2), match=f"{DRIVER}/serial"), "unknown/should-fit"),
        (template(exactly(3), match=f"{DRIVER}/serial"), "dra/constraint-unmet"),
    ],
)
def test_selectors_and_constraints_give_the_same_cause_with_none_of_their_text(claim, code):
    data = redacted_bytes(listing(device_class(), *gpu_node("a", DEVICES), claim, pod("train", spec=from_template())))
    assert [verdict.cause.code for verdict in analyse(read_bytes(data, "redacted")).verdicts] == [code]
    assert [word for word in (b"okapi", b"zebra", b"98765", b"example") if word in gzip.decompress(data)] == []
