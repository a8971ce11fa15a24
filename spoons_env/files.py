"""Writing files so that nothing is lost, and finding out when one has been damaged."""

import errno
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_exponential

__all__ = ["read_tensor_file", "with_checksum", "write_whole"]

_LENGTH = 8  # a safetensors file begins with this many bytes, which give its header's length


@contextmanager
def _unless_unsupported() -> Iterator[None]:
    """A mounted bucket or a shared disk may have no permissions, and nothing to flush."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOTSUP, errno.EINVAL, errno.EPERM):
            raise


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """Write any file so that a crash or a full disk leaves the older one whole.

    A link is followed, and a pipe, a device or standard output is written to as it is.
    """
    path = Path(path)
    try:
        if path.exists() and (not path.is_file() or _is_printed_to(path)):
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name[:200]}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                with _unless_unsupported():
                    os.fsync(file.fileno())
            if target.exists():
                with _unless_unsupported():
                    shutil.copymode(target, draft)
            _replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, f"Could not write {path}: {error.strerror}") from None


@retry(
    retry=retry_if_exception_type(PermissionError),
    wait=wait_exponential(0.01),
    stop=stop_after_delay(1),
    reraise=True,
)
def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while any program reads the target, as a virus scanner does for a moment."""
    draft.replace(target)


def _is_printed_to(path: Path) -> bool:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):  # it may be no file at all
            if os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                stream.flush()
                return True
    return False


def _parts(data: bytes) -> tuple[dict[str, Any], dict[str, str], str, memoryview]:
    """Split a safetensors file into its header, its metadata, its checksum and its data."""
    start = _LENGTH + int.from_bytes(data[:_LENGTH], "little")
    header = dict(json.loads(data[_LENGTH:start]))
    body = memoryview(data)[start:]
    metadata = dict(header.pop("__metadata__", None) or {})
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    digest.update(body)
    return header, metadata, digest.hexdigest(), body


def with_checksum(data: bytes, metadata: Mapping[str, str] | None = None) -> bytes:
    """The bytes of a safetensors file, with `sha256` and any other `metadata` added to its own.

    Any reader of safetensors still opens it.
    """
    header, own, checksum, body = _parts(data)
    header["__metadata__"] = own | dict(metadata or {}) | {"sha256": checksum}
    text = json.dumps(header, sort_keys=True, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH)
    return len(text).to_bytes(_LENGTH, "little") + text + body


def read_tensor_file(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a safetensors file. If it has a checksum that is wrong, raise `ValueError`."""
    data = Path(path).read_bytes()
    with suppress(ValueError, TypeError, RecursionError):
        _, metadata, checksum, _ = _parts(data)
        if metadata.get("sha256", checksum) == checksum:
            return data
    raise ValueError(f"{path} is damaged: it is not as it was written. Restore it from a copy.")
