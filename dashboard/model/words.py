"""Amounts, durations and lists as people say them. For sentences and labels, never for JSON."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from math import floor, log10

from dashboard.model.quantity import is_bytes, is_cpu
from dashboard.model.sentence import Part, Sentence, joined, say

_BYTE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
# Controls other than tab and line feed, and the marks that reorder text.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def is_gpu(resource: str) -> bool:
    """Also true for a device class or driver such as `gpu.nvidia.com`."""
    return resource.endswith("/gpu") or (resource.startswith("gpu.") and "/" not in resource)


@lru_cache(maxsize=4096)
def number(resource: str, amount: int | Fraction) -> str:
    """The amount without the resource's name: `12`, `0.5`, `1.5 TiB`."""
    # No device is counted in whole gibibytes, so such an amount of a resource that we do not know is a size.
    if is_bytes(resource) or (amount and not is_cpu(resource) and not amount % 1024**3):
        power = min(max(abs(int(amount)).bit_length() - 1, 0) // 10, len(_BYTE_UNITS) - 1)
        return f"{_decimal(Fraction(amount, 1024**power), 2)} {_BYTE_UNITS[power]}"
    return _decimal(Fraction(amount, 1000 if is_cpu(resource) else 1), 3)


def human(resource: str, amount: int | Fraction) -> str:
    """The amount with what it counts: `12 GPUs`, `1 CPU`, `1.5 TiB of memory`."""
    figure = number(resource, amount)
    name = resource.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")
    if is_bytes(name):
        return f"{figure} of {name}"
    noun = "CPU" if name == "cpu" else "GPU" if is_gpu(name) else {"pods": "pod", "devices": "device"}.get(name)
    if noun is None:
        return f"{figure} {name}"
    return f"{figure} {noun}" if figure == "1" else f"{figure} {noun}s"


def duration(span: timedelta) -> str:
    """The two largest units: `45 s`, `12 min`, `3 h 20 min`, `2 d 4 h`."""
    minutes, seconds = divmod(max(int(span.total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h" if hours else f"{days} d"
    if hours:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    return f"{minutes} min" if minutes else f"{seconds} s"


def clock_time(time: datetime, now: datetime) -> str:
    """`10:24:07 UTC`, or on another day `2026-12-29 10:24 UTC`."""
    time = time.astimezone(UTC)
    return f"{time:%H:%M:%S} UTC" if time.date() == now.astimezone(UTC).date() else f"{time:%Y-%m-%d %H:%M} UTC"


def hours(resource: str, amount: float) -> str:
    """Resource-hours, given in hours of a core, byte or device, to three digits: `1,204`, `0.0667`, `12.5 GiB`."""
    figure = amount / 1024**3 if is_bytes(resource) else amount
    places = max(2 - floor(log10(figure)), 0) if figure >= 0.0001 else 0
    return _decimal(Fraction(figure), places) + (" GiB" if is_bytes(resource) else "")


def listed(names: Sequence[Part], most: int = 3) -> Sentence:
    """`a`, `a and b`, `a, b, c and 4 more`."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return say(joined(", ", shown[:-1]), " and ", shown[-1]) if len(shown) > 1 else say(*shown)


def printable(text: str) -> str:
    """Spells out the characters that a terminal would obey, wherever the text is shown or pasted."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def spreadsheet_text(text: str) -> str:
    """For a cell of a CSV. One that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    shown = printable(text)
    return f"'{shown}" if shown.lstrip().startswith(("=", "+", "-", "@")) else shown


def _decimal(value: Fraction, places: int) -> str:
    whole, part = divmod(round(abs(value) * 10**places), 10**places)
    return f"{'-' if value < 0 else ''}{whole:,}.{part:0{places}}".rstrip("0").rstrip(".")
