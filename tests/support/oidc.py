"""OIDC providers on loopback: a real one for browsers, and a small one that signs whatever a test asks for."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import urllib3
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.support.api import listening
from tests.support.browser import free_port
from tests.support.server import LOGIN, running

CLIENT = {"client_id": LOGIN["QUEUELENS_OIDC_CLIENT_ID"], "client_secret": LOGIN["QUEUELENS_OIDC_CLIENT_SECRET"]}


@contextmanager
def real_provider(tmp_path_factory, users):
    """Its page has a button for each user, labelled with the `sub`, and lacks its stylesheet from outside."""
    folder, pins = (
        tmp_path_factory.getbasetemp() / "provider",
        Path(__file__).parents[1] / "browser/oidc-requirements.txt",
    )
    if not folder.exists():
        for step in (["venv", "--python", sys.executable, folder], ["pip", "sync", "--python", folder, pins]):
            subprocess.run([sys.executable, "-m", "uv", *step], check=True)
        for template in folder.glob("lib/*/site-packages/oidc_provider_mock/templates/*.html"):
            offline = re.sub(r"<link[^>]*https://[^>]*>", "", template.read_text(encoding="utf-8"))
            template.unlink()  # uv may have linked it to the copy in its cache
            template.write_text(offline, encoding="utf-8")
    claims = [f"--user-claims={json.dumps(user)}" for user in users]
    command = [folder / "bin/oidc-provider-mock", "--host", "127.0.0.1", "--require-nonce", "true", *claims]
    with running(command, free_port(), probe="/.well-known/openid-configuration") as server:
        yield server


def sign_in(tab, url, button):
    tab.goto(url)
    tab.get_by_role("link", name="Sign in").click()
    tab.get_by_role("button", name=button, exact=True).first.click()


def id_token(provider, sub):
    """From the real provider, as a command-line login would get it."""
    back = {"redirect_uri": "http://127.0.0.1/unused"}
    asked = urllib3.request(
        "POST",
        f"{provider.url}/oauth2/authorize?response_type=code&scope=openid+email+profile&nonce=n"
        f"&client_id={CLIENT['client_id']}&redirect_uri={back['redirect_uri']}",
        fields={"sub": sub},
        redirect=False,
    )
    [code] = parse_qs(urlsplit(asked.headers["Location"]).query)["code"]
    fields = {"grant_type": "authorization_code", "code": code, **back, **CLIENT}
    return provider.request("/oauth2/token", "POST", fields=fields).json()["id_token"]


class SmallProvider:
    def __init__(self):
        self.key, self.url = RSAKey.generate_key(parameters={"kid": "first"}), ""
        self.requests = 0
        self.signing_in = {}
        """The claims of the next ID token that a code is exchanged for."""

    def token(self, key=None, header=None, **claims):
        """A claim of None is left out."""
        now = int(time.time())
        usual = {"iss": self.url, "aud": CLIENT["client_id"], "sub": "someone", "iat": now, "exp": now + 300}
        kept = {name: value for name, value in (usual | claims).items() if value is not None}
        return jwt.encode({"alg": "RS256", "kid": self.key.kid, **(header or {})}, kept, key or self.key)

    @contextmanager
    def serving(self):
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "end_session_endpoint": "end"}
        answers = {
            "/.well-known/openid-configuration": lambda: (
                {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
                | {name: f"{self.url}/{path}" for name, path in paths.items()}
            ),
            "/keys": lambda: KeySet([self.key]).as_dict(private=False),
            "/token": lambda: {"token_type": "Bearer", "access_token": "a", "id_token": self.token(**self.signing_in)},
        }

        async def answer(request):
            self.requests += 1
            return JSONResponse(answers[request.url.path]())

        with listening(
            Starlette(routes=[Route(path, answer, methods=["GET", "POST"]) for path in answers])
        ) as self.url:
            yield self
