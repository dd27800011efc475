"""The expected values are those that golang.org/x/net documents for `httpproxy.Config.NoProxy`. Nothing connects."""

import pytest

from dashboard.sources.cluster.proxies import proxy_from_environment


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("api.corp.invalid", "corp.invalid", True),
        ("corp.invalid", "a.invalid, CORP.invalid", True),
        ("mycorp.invalid", "corp.invalid", False),
        ("corp.invalid", ".corp.invalid", False),
        ("api.corp.invalid", "*.corp.invalid", True),
        ("api.corp.invalid", "corp.invalid:443", True),
        ("api.corp.invalid:6443", "corp.invalid:443", False),
        ("api.corp.invalid", "*", True),
        ("api.corp.invalid.", ",", False),
        ("192.0.2.1:6443", "192.0.2.0/24", True),
        ("192.0.2.1:6443", "192.0.2.1:6443", True),
        ("192.0.2.1", "2.1,198.51.100.0/24", False),
        ("[2001:db8::1]", "2001:db8::/32", True),
        ("[2001:db8::1]", "[2001:db8::1]:443", True),
        ("localhost:6443", "", True),
        ("[::1]:6443", "", True),
    ],
)
def test_no_proxy(server, no_proxy, direct):
    chosen = proxy_from_environment(f"https://{server}", {"HTTPS_PROXY": "proxy.invalid:3128", "no_proxy": no_proxy})

    assert chosen == ("" if direct else "http://proxy.invalid:3128")


def test_each_scheme_has_its_own_variable_and_upper_case_comes_first():
    environment = {"HTTP_PROXY": "a.invalid", "http_proxy": "b.invalid", "ALL_PROXY": "c.invalid"}

    assert proxy_from_environment("http://api.invalid", environment) == "http://a.invalid"
    assert proxy_from_environment("https://api.invalid", environment) == ""
