"""Runs a kubeconfig's login plugin. Mirrors client-go v0.34 `plugin/pkg/client/auth/exec`."""

import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any, Literal

import msgspec

from dashboard.model.meta import Record, Time
from dashboard.sources.errors import SourceError

_UNATTENDED_SECONDS = 300.0
"""kubectl waits for ever. A server has nobody to press Ctrl+C, and would never see that cluster again."""
_TOKEN_LIKE = re.compile(r"[\w.+=~-]{24,}")
_JWT = re.compile(r"(?<![\w=])eyJ[\w-]+\.[\w-]+\.[\w-]+")
"""Only this is masked in what the plugin shows, because a prompt's address and code must stay whole."""


class _Variable(Record, frozen=True):
    name: str
    value: str = ""


class ExecConfig(Record, frozen=True):
    """A user's `exec` entry."""

    command: str
    api_version: str
    args: tuple[str, ...] | None = None
    env: tuple[_Variable, ...] | None = None
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] = ""


class ExecCredentialStatus(Record, frozen=True):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: Time | None = None


class _ExecCredential(Record, frozen=True):
    api_version: str
    status: ExecCredentialStatus = ExecCredentialStatus()


def run_plugin(config: ExecConfig, folder: Path, cluster: dict[str, Any]) -> ExecCredentialStatus:
    """`folder` is the kubeconfig's, where a relative command is found. It runs in ours. Raises SourceError."""
    plugin = f"The kubeconfig's login plugin `{config.command}`"
    interactive = config.interactive_mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if config.interactive_mode == "Always" and not interactive:
        raise SourceError(f"{plugin} needs a terminal, and standard input is not one.")
    spec = {"interactive": interactive, **({"cluster": cluster} if config.provide_cluster_info else {})}
    request = msgspec.json.encode({"apiVersion": config.api_version, "kind": "ExecCredential", "spec": spec})
    variables = {variable.name: variable.value for variable in config.env or ()}
    command = config.command if Path(config.command).name == config.command else str(folder / config.command)
    try:
        code, output, errors = _run(
            [command, *(config.args or ())], {**variables, "KUBERNETES_EXEC_INFO": request.decode()}, interactive
        )
    except subprocess.TimeoutExpired:
        raise SourceError(f"{plugin} gave no answer in {_UNATTENDED_SECONDS:g} s. Log in again.") from None
    except FileNotFoundError:
        hint = " ".join(config.install_hint.split())
        raise SourceError(f"{plugin} is not installed, or not on PATH. {hint}".rstrip()) from None
    except OSError as error:
        raise SourceError(f"{plugin} cannot be run: {error.strerror}.") from None
    if code:
        said = _TOKEN_LIKE.sub("…", " ".join(errors.split()))[-400:] or f"exit status {code}"
        raise SourceError(f"{plugin} failed ({said}). Log in again.")
    try:
        answer = msgspec.json.decode(output, type=_ExecCredential)
    except ValueError:
        raise SourceError(f"{plugin} did not print an ExecCredential. Check its arguments.") from None
    if answer.api_version != config.api_version:
        raise SourceError(f"{plugin} does not answer in {config.api_version}. Correct its `apiVersion`.")
    if not answer.status.token and not (answer.status.client_certificate_data and answer.status.client_key_data):
        raise SourceError(f"{plugin} gave no credential. Log in again.")
    return answer.status


def _run(command: list[str], variables: dict[str, str], interactive: bool) -> tuple[int, bytes, str]:
    """Returns the exit status and both outputs. Standard error is also shown as it comes, since it may be a prompt."""
    shown: list[str] = []
    reading, writing = os.pipe()
    relay = threading.Thread(target=_relay, args=(os.fdopen(reading, "rb", buffering=0), shown), daemon=True)
    relay.start()
    with os.fdopen(writing, "wb") as errors:
        process = subprocess.run(
            [shutil.which(command[0]) or command[0], *command[1:]],  # on Windows, only `which` finds a .cmd file
            env={**os.environ, **variables},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            timeout=None if interactive else _UNATTENDED_SECONDS,
        )
    relay.join(1)  # a browser that the plugin opened may hold the pipe for hours
    return process.returncode, process.stdout, "".join(shown)


def _relay(errors: IO[bytes], shown: list[str]) -> None:
    with errors:
        while chunk := errors.read(65536):
            shown.append(_JWT.sub("…", chunk.decode(errors="replace")))
            print(shown[-1], end="", file=sys.stderr, flush=True)
