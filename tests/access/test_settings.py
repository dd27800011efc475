import pytest

from dashboard.access.errors import NotAdmitted
from dashboard.access.people import person_of
from dashboard.access.settings import AccessError, AccessSettings, read_access
from tests.support.cli import run
from tests.support.server import LOGIN


def with_login(**changes):
    return read_access("0.0.0.0", False, LOGIN | {f"QUEUELENS_{name}": value for name, value in changes.items()})


def admits(login, claims):
    try:
        return person_of(login, claims).tenant is None
    except NotAdmitted:
        return False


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
        ({"TENANTS": "yes"}, "true or false"),
        ({"TENANTS": "true", "TENANT_CACHE_SECONDS": "61"}, "from 1 to 55"),
        ({"OPERATOR_TOKENS": "short-secret"}, "32 characters"),
        ({"OPERATOR_TOKENS": "-secret" * 5, "METRICS_TOKEN": "-secret" * 5}, "a token of its own"),
        ({"TENANT_TOKENS": f"bot={'-secret' * 5}"}, "needs QUEUELENS_TENANTS=true"),
        ({"TENANTS": "true", "TENANT_TOKENS": f"={'-secret' * 5}"}, "USER=TOKEN"),
        ({"TENANTS": "true", "TENANT_TOKENS": "-secret" * 5}, "USER=TOKEN"),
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
    assert admits(with_login().login, claims) is admitted


def test_groups_can_come_from_another_claim_and_scope():
    login = with_login(OIDC_GROUPS_CLAIM="roles", OIDC_EXTRA_SCOPES="roles").login
    assert (admits(login, {"roles": ["sre"]}), admits(login, {"groups": ["sre"]})) == (True, False)
    assert login.scopes == "email openid profile roles"


@pytest.mark.parametrize("name", ["QUEUELENS_TENANTS", "QUEUELENS_OPERATOR_TOKENS"])
def test_tenants_and_bots_need_login_even_behind_a_proxy(name):
    with pytest.raises(AccessError, match="only partly set up"):
        read_access("0.0.0.0", True, {"QUEUELENS_URL": "https://queues.example.com", name: "true"})


def test_tenants_need_a_cluster_to_ask():
    assert "needs a live cluster" in run("serve", "--demo", env=LOGIN | {"QUEUELENS_TENANTS": "true"}, status=2).stderr


@pytest.mark.parametrize(
    ("settings", "claims", "user", "groups"),
    [
        ({}, {"groups": ["dev", "system:masters"]}, "ana@other.example", {"dev"}),
        ({"USERNAME_PREFIX": "id:", "GROUPS_PREFIX": "g:"}, {"groups": "dev"}, "id:ana@other.example", {"g:dev"}),
        ({"USERNAME_CLAIM": "sub"}, {}, "https://id.example.com#42", set()),
        ({"USERNAME_CLAIM": "sub", "USERNAME_PREFIX": "-"}, {"email_verified": False}, "42", set()),
        ({"USERNAME_CLAIM": "sub", "USERNAME_PREFIX": "-"}, {"sub": "system:kube-scheduler"}, None, None),
        ({"USERNAME_CLAIM": "upn"}, {}, None, None),
        ({}, {"email_verified": False}, None, None),
    ],
)
def test_a_tenant_is_named_as_the_api_server_would_name_it(settings, claims, user, groups):
    login = with_login(TENANTS="true", **{f"TENANT_{name}": value for name, value in settings.items()}).login
    claims = {"sub": "42", "email": "ana@other.example"} | claims
    if user is None:
        with pytest.raises(NotAdmitted):
            person_of(login, claims)
    else:
        tenant = person_of(login, claims).tenant
        assert (tenant.user, tenant.groups) == (user, {*groups, "system:authenticated"})
