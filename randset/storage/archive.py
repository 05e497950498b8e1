"""The container of a saved file: an uncompressed zip of one JSON text and plain .npy arrays."""

from __future__ import annotations

import json
import math
import os
import zipfile
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

VERSION = 2
CONTENTS = "randset.json"
DTYPES = frozenset({"<f8", "<i8", "<u8", "|b1"})
#: An array without elements takes no room, so the file's size does not bound its other axes.
MAX_EMPTY_AXIS = 100_000_000


def write(file: IO[bytes], records: Sequence[Any], arrays: Sequence[NDArray[Any]]) -> None:
    contents = {"format": "randset", "version": VERSION, "records": records}
    with zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal objects give equal files.
        archive.writestr(zipfile.ZipInfo(CONTENTS), json.dumps(contents, allow_nan=False))
        for number, array in enumerate(arrays):
            stored = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
            if stored.dtype.str not in DTYPES:
                raise TypeError(f"an array of {array.dtype} cannot be saved")
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, stored, version=(1, 0), allow_pickle=False)


def read(file: IO[bytes]) -> tuple[int, list[Any], list[NDArray[Any]]]:
    """The version, the records and the arrays. No more is allocated than the file holds."""
    start = file.read(30 + len(CONTENTS))
    size = file.seek(0, os.SEEK_END)
    if not zipfile.is_zipfile(file):
        ours = start.endswith(CONTENTS.encode())
        raise ValueError("it is truncated" if ours else "it is not a randset file")
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if CONTENTS not in archive.namelist():
            raise ValueError("it is not a randset file")
        if sum(member.file_size for member in members) > size:
            raise ValueError(f"it claims to hold more than its {size:,} bytes")
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed, which a randset file never is")
        version, records = _records(json.loads(archive.read(CONTENTS)))
        return version, records, [_array(archive, f"{k}.npy") for k in range(len(members) - 1)]


def _records(contents: Any) -> tuple[int, list[Any]]:
    if not isinstance(contents, dict) or contents.get("format") != "randset":
        raise ValueError("it is not a randset file")
    version, records = contents.get("version"), contents.get("records")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"it has format version {version}, and this randset reads up to {VERSION}: "
            "install a newer randset"
        )
    if type(version) is not int or version < 1 or not isinstance(records, list) or not records:
        raise ValueError("its version or its records are missing")
    return version, records


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    size = archive.getinfo(name).file_size
    with archive.open(name) as member:
        npy.read_magic(member)
        shape, by_column, dtype = npy.read_array_header_1_0(member)
        if by_column or dtype.str not in DTYPES:
            raise ValueError(f"{name} is not a plain array of numbers")
        fits = all(0 <= length <= max(size, MAX_EMPTY_AXIS) for length in shape)
        if not fits or math.prod(shape) * dtype.itemsize != size - member.tell():
            raise ValueError(f"{name} claims the shape {shape}, but holds {size:,} bytes")
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
    if dtype.kind == "b":
        return np.asarray(array.view(np.uint8) != 0)
    return array.astype(dtype.newbyteorder("="), copy=False)
