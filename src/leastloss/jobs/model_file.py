"""The model file: a zip of one JSON document and `.npy` arrays. Opening it runs no code."""

import io
import warnings
import zipfile
import zlib
from importlib import import_module
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO, Literal

import msgspec
import numpy as np

from leastloss.errors import InputError
from leastloss.jobs.model import Model
from leastloss.tables.write import whole_file
from leastloss.views.summary import Summary

FORMAT_VERSION = 1
MAX_UNPACKED = 4 * 10**9
MAX_DOCUMENT = 250 * 10**6

Job = Literal["regress", "classify", "cluster", "reduce", "detect", "recommend", "forecast"]
_DOCUMENT = "model.json"


class _Version(msgspec.Struct):
    format_version: int


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    format_version: int
    job: Job
    model: msgspec.Raw  # each array in it is the name of a member of the zip
    summary: Summary
    missing: list[str]  # the words that training was told to read as missing


def write_model(path: Path | str, model: Model, summary: Summary, missing: list[str]) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"{len(arrays)}.npy"] = value
        return name

    job: Any = type(model).__module__.split(".")[-2]
    encode = msgspec.json.Encoder(enc_hook=set_aside).encode
    document = encode(_Document(FORMAT_VERSION, job, msgspec.Raw(encode(model)), summary, missing))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    _read(content, str(path))  # better no file than one that will not open
    with whole_file(path) as file:
        file.write(content.getbuffer())


def read_model(path: Path | str) -> tuple[Model, Summary, list[str]]:
    try:
        with Path(path).open("rb") as file:
            return _read(file, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _read(file: BinaryIO, name: str) -> tuple[Model, Summary, list[str]]:
    try:
        # NumPy parses an array's header as a Python literal, and only warns of some odd ones.
        with zipfile.ZipFile(file) as archive, warnings.catch_warnings(action="ignore"):
            return _unpack(archive, name)
    except InputError:
        raise
    except (
        zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, OSError, OverflowError,
        RuntimeError, SyntaxError, TokenError, TypeError, ValueError, msgspec.DecodeError,
    ) as error:  # fmt: skip
        raise InputError(
            f"{name} is not a leastloss model file, or it is damaged ({str(error)[:200]}). "
            "Make one with --save."
        ) from error


def _unpack(archive: zipfile.ZipFile, name: str) -> tuple[Model, Summary, list[str]]:
    if any(
        m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in archive.filelist
    ):
        raise ValueError("unknown compression")
    unpacked = sum(member.file_size for member in archive.filelist)
    if unpacked > MAX_UNPACKED or archive.getinfo(_DOCUMENT).file_size > MAX_DOCUMENT:
        raise InputError(
            f"{name} is too large for a model file: the limits are {MAX_UNPACKED:,} bytes unpacked "
            f"and {MAX_DOCUMENT:,} for its JSON."
        )
    with archive.open(_DOCUMENT) as member:
        text = member.read(MAX_DOCUMENT + 1)
    version = msgspec.json.decode(text, type=_Version).format_version
    if version != FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, and this leastloss reads version "
            f"{FORMAT_VERSION}. If a newer leastloss saved it, upgrade."
        )
    unread = set(archive.namelist())

    def fetch(_: type, member_name: Any) -> np.ndarray:
        unread.remove(str(member_name))  # each is read once, so the limit holds
        with archive.open(member_name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1) or array.dtype.kind not in "fiub":  # the end also checks the CRC
                raise ValueError("an array is not plain numbers")
        return array

    document = msgspec.json.decode(text, type=_Document)
    fitted = import_module(f"leastloss.jobs.{document.job}.model").Fitted
    model = msgspec.json.decode(document.model, type=fitted, dec_hook=fetch)
    return model, document.summary, document.missing
