"""Finds the cluster and the credentials for it as kubectl would. No message from here holds a credential."""

# The client's configuration code has no annotations.
# mypy: disable-error-code="no-untyped-call"

import os
import shlex
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import urllib3

from dashboard.sources.cluster.connection import Cluster, Connection, UnusableConfig, User, connect
from dashboard.sources.errors import SourceError

T = TypeVar("T")

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_WITHOUT_A_CLUSTER = "Try `--demo` for a recorded cluster, or `--from FILE` for saved `kubectl get -o json` output."


@dataclass(frozen=True, slots=True)
class Context:
    name: str
    namespace: str
    files: tuple[Path, ...]
    """Empty inside a pod that has no kubeconfig."""
    kubeconfig: str = ""
    """The absolute path that `--kubeconfig` named, if it was given."""

    def kubectl(self, command: str) -> str:
        """Returns a kubectl command line that uses this context."""
        return shlex.join(["kubectl", command, *self._flags()])

    def queuelens(self, command: str) -> str:
        return shlex.join(["queuelens", command, *self._flags()])

    @property
    def in_kubeconfig(self) -> str:
        """What `--context` calls it. Empty in a pod."""
        return self.name if self.files else ""

    def _flags(self) -> list[str]:
        flags = {"--kubeconfig": self.kubeconfig, "--context": self.in_kubeconfig}
        return [f"{flag}={value}" for flag, value in flags.items() if value]

    def sign_in(self) -> Connection:
        """Reads the files and runs any exec plugin anew, so it finds a rotated credential. Raises SourceError."""
        if not self.files:
            with _explained("This pod's service account"):
                host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
                own = Cluster(f"https://{f'[{host}]' if ':' in host else host}:{port}", certificate_authority="ca.crt")
                return connect(own, _SERVICE_ACCOUNT, User(token_file="token"), _SERVICE_ACCOUNT)
        with _explained(_described(self.files)):
            merger = _merged(self.files)
            names = merger.config["contexts"].get_with_name(self.name)["context"].value
            cluster, cluster_folder = _entry(merger, "cluster", names.get("cluster"))
            user, user_folder = _entry(merger, "user", names.get("user"))
            if provider := user.get("auth-provider"):
                user = {**user, "token": _provider_token(provider, merger) or user.get("token")}
            return connect(_typed(cluster, Cluster), cluster_folder, _typed(user, User), user_folder)


def cluster_configured(kubeconfig: str | None = None, context: str | None = None) -> bool:
    """False only where nothing points at a cluster. A broken kubeconfig is an error to show, so it counts."""
    try:
        return _find(kubeconfig, context) is not None or bool(kubeconfig or context)
    except SourceError:
        return True


def find_context(kubeconfig: str | None, context: str | None) -> Context:
    """Contacts nothing. Raises SourceError."""
    if found := _find(kubeconfig, context):
        return found
    where = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    raise SourceError(
        f"No cluster is configured: found no context in {where}. Name a kubeconfig with `--kubeconfig`. "
        + _WITHOUT_A_CLUSTER
    )


def _find(kubeconfig: str | None, context: str | None) -> Context | None:
    if kubeconfig and not Path(kubeconfig).expanduser().is_file():
        raise SourceError(f"There is no kubeconfig file at {kubeconfig}. Check the path. {_WITHOUT_A_CLUSTER}")
    listed = [kubeconfig] if kubeconfig else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = [Path(path).expanduser() for path in listed if path]
    with _explained(_described(tuple(paths))):
        files = tuple(path for path in paths if path.is_file() and path.read_bytes().strip())
        if files and (found := _choose(files, context)):
            return replace(found, kubeconfig=str(files[0].absolute())) if kubeconfig else found
        if not kubeconfig and not context and os.environ.get("KUBERNETES_SERVICE_HOST") and _SERVICE_ACCOUNT.is_dir():
            return Context("in-cluster", (_SERVICE_ACCOUNT / "namespace").read_text(encoding="utf-8").strip(), ())
    return None


def _merged(files: tuple[Path, ...]) -> Any:
    from kubernetes.config.kube_config import KubeConfigMerger

    return KubeConfigMerger(os.pathsep.join(map(str, files)))


def _choose(files: tuple[Path, ...], name: str | None) -> Context | None:
    merger = _merged(files)
    contexts = {entry.value["name"]: entry.value["context"] for entry in merger.config.value["contexts"]}
    if not contexts:
        return None
    # kubectl takes the first file's current context, where the client would take the last.
    name = name or next(filter(None, (file.get("current-context") for file in merger.config_files.values())), None)
    if name is None or name not in contexts:
        lacking = f"has no context named {name}" if name else "has no current context"
        raise SourceError(f"{_described(files)} {lacking}. Pass `--context` with one of: {', '.join(contexts)}.")
    return Context(name, contexts[name].get("namespace") or "default", files)


def _entry(merger: Any, section: str, name: str | None) -> tuple[dict[str, Any], Path]:
    """Returns a named cluster or user, which is empty if there is none, and the folder of the file that holds it."""
    for entry in merger.config.value[f"{section}s"]:
        if entry.value["name"] == name:
            return entry.value.get(section) or {}, Path(entry.path).absolute().parent
    return {}, Path()


def _typed(entry: dict[str, Any], shape: type[T]) -> T:
    return msgspec.convert({key: value for key, value in entry.items() if value is not None}, shape)


def _provider_token(provider: dict[str, Any], merger: Any) -> str:
    """Returns the token of an `auth-provider`. The client refreshes it and saves the result, as kubectl does.

    It is shown nothing else of the kubeconfig, because it would copy the keys there to temporary files.
    """
    import certifi
    from kubernetes import client, config

    written = provider.setdefault("config", {})
    # Without an authority, the client would ask an unverified server where to send the refresh token.
    default = {"idp-certificate-authority": certifi.where()}
    settings = default | written

    def save() -> None:
        written.update({key: value for key, value in settings.items() if key not in default})
        merger.save_changes()

    alone = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": {**provider, "config": settings}}}],
    }
    configuration = client.Configuration()
    loader = config.kube_config.KubeConfigLoader(alone, "only", config_persister=save)
    try:
        loader.load_and_set(configuration)
    except (client.exceptions.ApiException, urllib3.exceptions.HTTPError):
        raise UnusableConfig("its token has expired, and its issuer cannot be reached or is not trusted") from None
    return str(configuration.api_key.get("BearerToken", "")).removeprefix("Bearer ")


def _described(files: tuple[Path, ...]) -> str:
    return f"The kubeconfig {os.pathsep.join(map(str, files))}"


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """The client checks little, so a wrong shape can raise anything. Only texts that quote no value are passed on."""
    try:
        yield
    except SourceError:
        raise
    except Exception as error:
        from kubernetes.config import ConfigException

        if mark := getattr(error, "problem_mark", None):
            why = f"line {mark.line + 1} is not valid YAML"
        elif isinstance(error, ssl.SSLError):
            why = "a certificate or key is not valid PEM, is encrypted, or does not match the other"
        elif isinstance(error, ConfigException | UnusableConfig | OSError):
            why = str(error).rstrip(".")
        else:
            why = "it does not have the expected form"
        raise SourceError(f"{what} cannot be used: {why}. Check it with `kubectl config view`.") from None
