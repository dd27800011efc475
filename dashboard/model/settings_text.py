"""Finds the settings files among a ConfigMap's values, and trims each to the fields of its record."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

import msgspec
import yaml_rs  # never lazily: 0.1.6 crashes the process once the thread that first imported it has ended

from dashboard.model.codec import convert, known_fields
from dashboard.model.settings import SETTINGS_FILES, SettingsFile
from dashboard.model.yaml_text import load_yaml

S = TypeVar("S", bound=SettingsFile)

_HEADING = "# Only what queuelens reads of "
_INVALID = "# Not valid: "
_API_VERSION = re.compile(r"""\bapiVersion["']?:""")
_QUOTED_VALUE = re.compile(r"""(?<!\w)['"].*['"]""")
_UNPARSED_TEXT = re.compile(r"#|&|<<")
"""A comment or an anchor may hold text that the parsed settings do not show."""


def settings_key(data: Mapping[str, str], file: type[SettingsFile]) -> str | None:
    """The key under which a ConfigMap's data holds this file: of several, the stock one, or else the first."""
    keys = (key for key, text in data.items() if _file_in(key, text) is file)
    return min(keys, key=lambda key: (key != file.STOCK_KEY, key), default=None)


def trimmed_data(data: Mapping[str, str]) -> dict[str, str]:
    keys = ((settings_key(data, file), file) for file in SETTINGS_FILES)
    return {key: _trimmed(file.as_yaml(data[key]), file) for key, file in keys if key is not None}


def is_whole(text: str) -> bool:
    """Whether nothing was left out of a kept text, so that it can be written back to the cluster."""
    return not text.startswith(_HEADING)


def parse_settings(text: str, file: type[S]) -> S:
    """Raises ValueError where the settings are not valid."""
    try:
        return convert(_load(text), file)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error


def settings_text(settings: object, file: type[SettingsFile]) -> str:
    """Plain data as a trimmed file. Its heading says what it is, whatever is left of it."""
    return f"{_HEADING}{file.TITLE}\n{yaml_rs.dumps(settings).removeprefix('---').strip()}\n"


def invalid_text(problem: str, file: type[SettingsFile]) -> str:
    """Stands for a file that is not valid, in which nothing can be told apart from a credential."""
    return f"{_HEADING}{file.TITLE}\n{_INVALID}{_QUOTED_VALUE.sub('…', ' '.join(problem.split()))}\n"


def _file_in(key: str, text: str) -> type[SettingsFile] | None:
    """Every kubebuilder operator uses Kueue's key, so a key counts only for a text that names no `apiVersion`."""
    for file in SETTINGS_FILES:
        if re.search(file.SIGN, text) if is_whole(text) else text.startswith(_HEADING + file.TITLE):
            return file
    return next((file for file in SETTINGS_FILES if key == file.STOCK_KEY and not _API_VERSION.search(text)), None)


@lru_cache(maxsize=64)
def _trimmed(text: str, file: type[SettingsFile]) -> str:
    try:
        parse_settings(text, file)
    except ValueError as error:
        return invalid_text(str(error), file)
    kept = known_fields(_load(text), file)
    with suppress(ValueError):  # a key is written twice, and the first value is not in `kept`
        if not _UNPARSED_TEXT.search(text) and kept == _load(text, last_wins=False):
            return text
    return settings_text(kept, file)


def _load(text: str, last_wins: bool = True) -> object:
    second_line = text.partition("\n")[2]
    if not is_whole(text) and second_line.startswith(_INVALID):
        raise ValueError(second_line.removeprefix(_INVALID).strip())
    return load_yaml(text, last_wins) or {}
