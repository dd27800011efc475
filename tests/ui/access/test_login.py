"""The guard's decisions, given the claims. The browser test covers the cookie and the provider."""

import time
from functools import partial
from urllib.parse import quote, urlsplit

import pytest

from dashboard.ui.access.login import LoginGuard
from dashboard.ui.access.settings import read_access
from tests.support.asgi import through
from tests.support.server import LOGIN

ACCESS = read_access("0.0.0.0", False, LOGIN)
GUARDED = ["/", "/jobs", "/media/a.gz", "/_stcore/upload_file/a/b", "/_stcore/metrics", "/healthz/../media/a.gz"]


def guard(claims):
    return partial(LoginGuard, login=ACCESS.login, origin=ACCESS.origin, read_claims=lambda connection: claims)


def member(hours_ago=0, **changes):
    return guard({"origin": ACCESS.origin, "iat": time.time() - hours_ago * 3600, "groups": ["sre"], **changes})


@pytest.mark.parametrize(
    ("viewer", "status"),
    [
        pytest.param(guard({}), 401, id="not signed in"),
        pytest.param(member(hours_ago=13), 401, id="signed in too long ago"),
        pytest.param(member(origin="https://staging.example.com"), 401, id="signed in to another installation"),
        pytest.param(member(groups=["dev"]), 403, id="in no allowed group"),
    ],
)
def test_nothing_is_reached_without_an_admitted_login(viewer, status):
    assert {(answer.reached, answer.status) for answer in map(partial(through, viewer), GUARDED)} == {(False, status)}
    assert not any(through(viewer, path, "websocket").reached for path in ("/_stcore/stream", "/healthz"))


def test_a_member_reaches_everything():
    assert all(through(member(hours_ago=11), path).reached for path in GUARDED)
    assert through(member(), "/_stcore/stream", "websocket").reached


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/auth/login", "/auth/logout", "/oauth2callback"])
def test_probes_and_the_login_itself_need_no_login(path):
    assert through(guard({}), path).reached


def test_the_sign_in_link_carries_the_deep_link_also_after_a_failed_try():
    link = 'href="https://queues.example.com/auth/start?next=%2Fjobs%3Fq%3Da%2526b"'
    assert link in through(guard({}), "/jobs?q=a%26b").text
    again = through(guard({}), "/", cookie="queuelens_next=%2Fjobs%3Fq%3Da%2526b").text
    assert link in again
    assert "did not finish" in again


@pytest.mark.parametrize(
    "wanted", ["//other.example", "/\\other.example", "https://other.example", "@other.example", ".other", "/\r\na: b"]
)
def test_a_deep_link_stays_on_our_origin_and_is_used_once(wanted):
    answer = through(member(), "/", cookie=f"queuelens_next={quote(wanted, safe='')}")
    assert urlsplit(answer.headers["location"])[:2] == ("https", "queues.example.com")
    assert "\n" not in answer.headers["location"]
    assert "Max-Age=0" in answer.headers["set-cookie"]


def test_a_name_from_the_provider_stays_text():
    assert "&lt;b&gt;@other.example is in no" in through(member(groups=[], email="<b>@other.example")).text


def test_cookies_are_for_https_only():
    assert through(guard({}), "/oauth2callback").headers["set-cookie"] == "behind=1; Secure"
