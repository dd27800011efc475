"""Paths, folders and archives as a series of files in memory. Nothing is written to disk."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from msgspec import Struct

from dashboard.sources.errors import SourceError
from dashboard.sources.file_errors import refusal

MAX_FILE_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 16 * 2**30
# Even identical pods deflate only about 170 to 1. The ratio stops a bomb long before it reaches the size limit.
MAX_RATIO = 250
RATIO_FROM_BYTES = 16 * 2**20
MAX_LAYERS = 4

_CHUNK = 2**20
_TAR_BLOCK = 512
_SUFFIXES = ("", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".txt", ".out", ".tar", ".tgz", ".zip")

Bytes = bytes | bytearray


class File(Struct, frozen=True):
    name: str
    data: Bytes
    is_member: bool
    """It was found in a folder or an archive, so it may well hold something other than objects."""


def files_at(path: str) -> Iterator[File]:
    """`-` is standard input. Raises SourceError."""
    if path == "-":
        with _explained("standard input"):
            data = _read_all(sys.stdin.buffer, "standard input")
        yield from files_in(data, "standard input")
        return
    with _explained(path):
        folder = Path(path).is_dir()
        for file in _walk(path) if folder else [Path(path)]:
            name = str(file) if folder else path
            with _explained(name), file.open("rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                _check_size(size, name)
                data = stream.read() if size else _read_all(stream, name)  # a pipe has no size
            yield from files_in(data, name, folder)


def files_in(data: Bytes, name: str, is_member: bool = False) -> Iterator[File]:
    """Raises SourceError."""
    _check_size(len(data), name)
    if not _is_packed(data):
        yield File(name, data, is_member)
        return
    packed = _Packed(data, name)
    with _explained(name):
        yield from _unpack(packed, name, is_member, packed, 0)


def _walk(folder: str) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(parent, name) for name in sorted(names) if _may_hold_objects(name))
        yield from (file for file in files if file.is_file())


def _may_hold_objects(name: str) -> bool:
    path = PurePosixPath(name.lower().removesuffix(".gz"))
    return path.suffix in _SUFFIXES and not any(part.startswith(".") and part != ".." for part in path.parts)


class _Packed(io.BytesIO):
    """The outermost archive. It weighs all that comes out of it against how much of it has been read."""

    def __init__(self, data: Bytes, name: str) -> None:
        super().__init__(data)
        self.name = name
        self.consumed = self.unpacked = 0

    def read(self, size: int | None = -1) -> bytes:
        chunk = super().read(size)
        self.consumed += len(chunk)
        return chunk

    def charge(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > MAX_UNPACKED_BYTES:
            raise refusal(self.name, f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
        if self.unpacked > max(RATIO_FROM_BYTES, MAX_RATIO * self.consumed):
            raise refusal(self.name, f"it unpacks to more than the limit of {MAX_RATIO} times its size")


class _Metered(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase | IO[bytes], packed: _Packed) -> None:
        self._stream, self._packed = stream, packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        chunk = self._stream.read(min(len(buffer), _CHUNK))
        self._packed.charge(len(chunk))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _is_packed(data: Bytes) -> bool:
    return data.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")) or _is_tar(data)


def _is_tar(head: Bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and 0 in head[:_TAR_BLOCK]


def _unpack(stream: IO[bytes], name: str, is_member: bool, packed: _Packed, layers: int) -> Iterator[File]:
    if layers > MAX_LAYERS:
        raise refusal(name, f"it is packed more than {MAX_LAYERS} times over")
    head = stream.peek(_TAR_BLOCK) if isinstance(stream, io.BufferedReader) else packed.getvalue()
    members: Iterator[tuple[str, io.BufferedIOBase | IO[bytes]]]
    if head.startswith(b"\x1f\x8b"):
        members = iter([(name, gzip.GzipFile(fileobj=stream, mode="rb"))])
    elif _is_tar(head):
        members, is_member = _tar_members(stream, name), True
    elif _is_packed(head):
        members, is_member = (
            _zip_members(stream if stream is packed else io.BytesIO(_read_all(stream, name)), name),
            True,
        )
    else:
        yield File(name, _read_all(stream, name), is_member)
        return
    for member, content in members:
        yield from _unpack(io.BufferedReader(_Metered(content, packed)), member, is_member, packed, layers + 1)


def _tar_members(stream: IO[bytes], name: str) -> Iterator[tuple[str, IO[bytes]]]:
    import tarfile  # commands start faster without it

    class WholeEntry(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> "WholeEntry":
            """tarfile takes a damaged or missing header for the archive's end, which would drop what follows."""
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                if str(error) == "end of file header":
                    raise
                raise tarfile.ReadError(str(error)) from error

    with tarfile.open(fileobj=stream, mode="r|", tarinfo=WholeEntry) as archive:
        for entry in archive:
            if entry.isfile() and _may_hold_objects(entry.name):
                member = f"{entry.name} in {name}"
                _check_size(entry.size, member)
                yield member, cast("IO[bytes]", archive.extractfile(entry))
    while stream.read(_CHUNK):  # gzip checks its checksum only at the very end
        pass


def _zip_members(stream: IO[bytes], name: str) -> Iterator[tuple[str, IO[bytes]]]:
    import zipfile  # commands start faster without it

    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            if not entry.is_dir() and _may_hold_objects(entry.filename):
                member = f"{entry.filename} in {name}"
                _check_size(entry.file_size, member)
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
                    raise refusal(member, "it is encrypted, or packed by a method other than deflate; unpack it first")
                yield member, archive.open(entry)


def _read_all(stream: IO[bytes], name: str) -> Bytes:
    data = bytearray()
    while chunk := stream.read(_CHUNK):
        data += chunk
        _check_size(len(data), name)
    return data


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise refusal(name, f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB for one file")


def _damaged(name: str, error: BaseException) -> SourceError:
    return refusal(name, f"the archive is damaged or cut short ({error})")


def out_of_memory(name: str) -> SourceError:
    return SourceError(f"Cannot read {name}: it is too large for the memory at hand. Raise the memory limit.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise out_of_memory(name) from error
    except OSError as error:
        if error.errno is None:
            raise _damaged(name, error) from error
        raise SourceError(f"Cannot read {error.filename or name}: {error.strerror}. Check the path.") from error
    except _archive_errors() as error:
        raise _damaged(name, error) from error


def _archive_errors() -> tuple[type[Exception], ...]:
    """Evaluated only once something has gone wrong, so that these modules are not imported for a plain file."""
    import tarfile
    import zipfile

    return (EOFError, ValueError, NotImplementedError, zlib.error, tarfile.TarError, zipfile.BadZipFile)
