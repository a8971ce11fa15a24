"""Named arrays as bytes: NumPy's `.npz`, whose checksums show damage. Nothing is pickled."""

import io
import zipfile
from collections.abc import Iterator, Mapping

import numpy as np

from spoons_env.rules import ENV_VERSION

# A Batch of version 1 has no moves, and one of version 2 has nothing that branches need.
VERSIONS = {"Batch": 3, "Trajectories": 1}


def leaf_fields(records: np.ndarray, prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a view of each field, so that what is stored does not depend on the records' layout."""
    for name in records.dtype.names or ():
        field, path = records[name], f"{prefix}.{name}"
        if field.dtype.names:
            yield from leaf_fields(field, path)
        else:
            yield path, field


def pack(kind: str, arrays: Mapping[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez(file, format=np.array(f"{kind} {ENV_VERSION} {VERSIONS[kind]}"), **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def unpack(kind: str, data: object) -> dict[str, np.ndarray]:
    if not isinstance(data, bytes | bytearray):
        raise ValueError(f"Give the bytes that {kind}.save() returned, not {type(data).__name__}.")
    try:
        with np.load(io.BytesIO(data)) as archive:
            if any(each.compress_type != zipfile.ZIP_STORED for each in archive.zip.infolist()):
                raise ValueError("it is compressed")  # and so could be of any size
            arrays = {name: np.asarray(array) for name, array in archive.items()}
    except Exception as error:  # a damaged archive raises many kinds
        raise ValueError(f"This is not a whole, saved {kind} ({error}). Save it again.") from None
    known = [f"{kind} {ENV_VERSION} {version + 1}" for version in range(VERSIONS[kind])]
    if (found := str(arrays.pop("format", "no format"))[:80]) not in known:
        raise ValueError(
            f"This is {found!r}, but this release reads up to {known[-1]!r}. "
            "Upgrade the package, or save it again."
        )
    return arrays
