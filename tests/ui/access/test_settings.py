import pytest

from dashboard.ui.access.settings import AccessError, AccessSettings, read_access
from tests.support.cli import run
from tests.support.server import LOGIN


def with_login(**changes):
    return read_access("0.0.0.0", False, LOGIN | {f"QUEUELENS_{name}": value for name, value in changes.items()})


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_nothing(host):
    assert read_access(host, False, {}) == AccessSettings()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.7", "queues.example.com"])
def test_the_command_refuses_any_other_address_before_it_listens(host, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *args, **options: pytest.fail("it tried to listen"))
    [said] = run("serve", "--demo", "--host", host, status=2).stderr.splitlines()
    assert "QUEUELENS_OIDC_ISSUER" in said
    assert "--behind-auth-proxy" in said


def test_a_public_url_needs_login_or_the_flag_even_on_loopback():
    public = {"QUEUELENS_URL": "http://queues.example.com"}
    with pytest.raises(AccessError, match="--behind-auth-proxy"):
        read_access("127.0.0.1", False, public)
    assert read_access("0.0.0.0", True, public) == AccessSettings("http://queues.example.com")


def test_the_flag_needs_the_url_and_does_not_turn_login_off():
    with pytest.raises(AccessError, match="Set QUEUELENS_URL"):
        read_access("0.0.0.0", True, {})
    assert read_access("0.0.0.0", True, LOGIN).login


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"URL": ""}, "Set QUEUELENS_URL"),
        ({"URL": "queues.example.com"}, "QUEUELENS_URL must be an https"),
        ({"URL": "http://queues.example.com"}, "QUEUELENS_URL must be an https"),
        ({"URL": "https://example.com/queues"}, "no path"),
        ({"URL": "https://example.com:port"}, "a scheme and a host"),
        ({"OIDC_ISSUER": "http://id.example.com"}, "QUEUELENS_OIDC_ISSUER must be an https"),
        ({"OIDC_ISSUER": "https://[id"}, "QUEUELENS_OIDC_ISSUER must be an https"),
        ({"OIDC_ISSUER": "", "OIDC_CLIENT_ID": ""}, "QUEUELENS_OIDC_ISSUER, and QUEUELENS_OIDC_CLIENT_ID"),
        ({"ALLOWED_GROUPS": " , ", "ALLOWED_DOMAINS": "@"}, "QUEUELENS_ALLOWED_GROUPS or QUEUELENS_ALLOWED_DOMAINS"),
        ({"COOKIE_SECRET": "short-secret"}, "32 characters"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_quoted(changes, named):
    with pytest.raises(AccessError, match=named) as refused:
        with_login(**changes)
    assert "-secret" not in str(refused.value)


def test_settings_as_people_write_them():
    access = with_login(
        URL="https://Queues.Example.com:443/\n",
        OIDC_ISSUER="https://id.example.com/",
        OIDC_CLIENT_SECRET="the-client-secret\n",
        ALLOWED_DOMAINS="@Example.com,",
    )
    assert access == with_login()
    assert access.origin == "https://queues.example.com"
    assert "-secret" not in repr(access)


@pytest.mark.parametrize(
    ("claims", "admitted"),
    [
        ({"email": "a@Example.com", "email_verified": True}, True),
        ({"email": "a@example.com", "email_verified": "true"}, True),
        ({"email": "a@example.com", "email_verified": False}, False),
        ({"email": "a@example.com", "email_verified": "false"}, False),
        ({"email": "a@example.com"}, False),
        ({"email": "example.com", "email_verified": True}, False),
        ({"email": "a@notexample.com", "email_verified": True}, False),
        ({"email": "a@sub.example.com", "email_verified": True}, False),
        ({"email": "a@example.com@other.example", "email_verified": True}, False),
        ({"groups": ["dev", "sre"]}, True),
        ({"groups": "sre"}, True),
        ({"groups": "sre-alumni"}, False),
        ({"groups": [{"name": "sre"}]}, False),
        ({}, False),
    ],
    ids=str,
)
def test_who_is_admitted(claims, admitted):
    assert with_login().login.admits(claims) is admitted


def test_groups_can_come_from_another_claim_and_scope():
    login = with_login(OIDC_GROUPS_CLAIM="roles", OIDC_EXTRA_SCOPES="roles").login
    assert (login.admits({"roles": ["sre"]}), login.admits({"groups": ["sre"]})) == (True, False)
    assert login.scopes == "email openid profile roles"
