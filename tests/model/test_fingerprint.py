import pytest

from dashboard.model.fingerprint import fingerprint

LONG = "node-problem-detector-with-a-long-generated-name-x7k2p"


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        pytest.param([], "pfp0v001ef46db3751d8e999", id="XXH64 of no bytes"),
        pytest.param([("default", "test-pod-0")], "pfp0v001fe53c4dbd2c5f4a0", id="the exporter's own unit test"),
        pytest.param([("apps", "svc-1"), ("apps", LONG)], "pfp0v001ed6bba6d7bc4395f", id="accepted by a scheduler"),
        pytest.param([("apps", LONG), ("apps", "svc-1")], "pfp0v001ed6bba6d7bc4395f", id="in the other order"),
    ],
)
def test_known_fingerprints(pods, expected):
    assert fingerprint(pods) == expected
