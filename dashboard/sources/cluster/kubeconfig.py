"""Finds the cluster and the credentials for it as kubectl would. No message from here holds a credential."""

# The client's configuration code has no annotations.
# mypy: disable-error-code="no-untyped-call"

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from dashboard.sources.errors import SourceError

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_WITHOUT_A_CLUSTER = "Try `--demo` for a recorded cluster, or `--from FILE` for saved `kubectl get -o json` output."
_TOKEN_LIKE = re.compile(r"[\w.+=~-]{24,}")


@dataclass(frozen=True, slots=True)
class Credentials:
    configuration: Any
    """The `kubernetes` client's."""
    expires: datetime | None = None


@dataclass(frozen=True, slots=True)
class Context:
    name: str
    namespace: str
    files: tuple[Path, ...]
    """Empty inside a pod that has no kubeconfig."""

    def sign_in(self) -> Credentials:
        """Reads the files and runs any exec plugin anew, so it finds a rotated credential. Raises SourceError."""
        from kubernetes import client, config

        configuration = client.Configuration()
        if not self.files:
            with _explained("This pod's service account"):
                config.load_incluster_config(configuration)
            return Credentials(configuration)
        with _explained(_described(self.files)):
            merger = config.kube_config.KubeConfigMerger(os.pathsep.join(map(str, self.files)))
            names = merger.config["contexts"].get_with_name(self.name)["context"].value
            entry = merger.config.safe_get("users") and merger.config["users"].get_with_name(names.get("user"), True)
            expires = None
            persist: Any = merger.save_changes  # an OIDC refresh token is good only once
            if entry and (entry.value.get("user") or {}).get("exec"):
                cluster = merger.config["clusters"].get_with_name(names["cluster"])["cluster"]
                expires, persist = _run_exec_plugin(entry["user"], cluster), None
            loader = config.kube_config.KubeConfigLoader(
                merger.config, self.name, config_base_path=None, config_persister=persist
            )
            loader.load_and_set(configuration)
        if not hasattr(loader, "host"):
            raise SourceError(f"{_described(self.files)} names no server for context {self.name}.")
        return Credentials(configuration, expires)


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
            return found
        if not kubeconfig and not context and os.environ.get("KUBERNETES_SERVICE_HOST") and _SERVICE_ACCOUNT.is_dir():
            return Context("in-cluster", (_SERVICE_ACCOUNT / "namespace").read_text(encoding="utf-8").strip(), ())
    return None


def _choose(files: tuple[Path, ...], name: str | None) -> Context | None:
    from kubernetes.config.kube_config import KubeConfigMerger

    merger = KubeConfigMerger(os.pathsep.join(map(str, files)))
    contexts = {entry.value["name"]: entry.value["context"] for entry in merger.config.value["contexts"]}
    if not contexts:
        return None
    # kubectl takes the first file's current context, where the client would take the last.
    name = name or next(filter(None, (file.get("current-context") for file in merger.config_files.values())), None)
    if name is None or name not in contexts:
        lacking = f"has no context named {name}" if name else "has no current context"
        raise SourceError(f"{_described(files)} {lacking}. Pass `--context` with one of: {', '.join(contexts)}.")
    return Context(name, contexts[name].get("namespace") or "default", files)


def _run_exec_plugin(user: Any, cluster: Any) -> datetime | None:
    """Puts the plugin's answer in its place. The client would only log a failure, and go on anonymously."""
    from kubernetes.config.exec_provider import ExecProvider

    command = user.value["exec"].get("command")
    try:
        status = ExecProvider(user["exec"], str(Path(user.path).absolute().parent), cluster).run()
    except FileNotFoundError:
        raise SourceError(f"The kubeconfig's login plugin `{command}` is not installed, or not on PATH.") from None
    except Exception as error:  # it runs someone else's program and trusts the shape of what that prints
        said = _TOKEN_LIKE.sub("…", " ".join(str(error).removeprefix("exec: ").split()))[:400]
        raise SourceError(
            f"The kubeconfig's login plugin `{command}` failed ({said}). Log in again, and try `kubectl version`."
        ) from None
    del user.value["exec"]
    if status.get("token"):
        user.value["token"] = status["token"]
    elif status.get("clientCertificateData") and status.get("clientKeyData"):
        user.value["client-certificate-data"] = base64.b64encode(status["clientCertificateData"].encode())
        user.value["client-key-data"] = base64.b64encode(status["clientKeyData"].encode())
    else:
        raise SourceError(f"The kubeconfig's login plugin `{command}` gave no credential. Log in again.")
    return datetime.fromisoformat(expiry).astimezone() if (expiry := status.get("expirationTimestamp")) else None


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
        elif isinstance(error, ConfigException | OSError):
            why = str(error).rstrip(".")
        else:
            why = "it does not have the expected form"
        raise SourceError(f"{what} cannot be used: {why}. Check it with `kubectl config view`.") from None
