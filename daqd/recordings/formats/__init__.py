"""One module per file format, each with `contents(path)`. A library loads when its format is met.

A file's first bytes decide its format, since programs and people give files any suffix.
"""

import re
import shutil
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

from daqd.errors import InputError
from daqd.recordings.contents import Contents
from daqd.recordings.tables import encoding_of
from daqd.recordings.unpacking import COMPRESSORS, Scratch, decompressed, out_of_archive

LARGEST_LOADED_MB = 1_000
"""The limit for formats that their library can only load whole."""

_MODULES = {
    "TDMS": "tdms",
    "LVM": "lvm",
    "UFF": "uff",
    "sound": "sound",
    "MATLAB": "matlab",
    "MATLAB 7.3": "hdf5",
    "HDF5": "hdf5",
    "NumPy": "npy",
    "NumPy archive": "npz",
    "Parquet": "parquet",
    "Excel": "workbook",
    "text": "text",
}
_SIGNATURES = {
    "TDMS": rb"TDSm",
    "LVM": rb"(?:\xef\xbb\xbf)?LabVIEW Measurement",
    "UFF": rb"\s*    -1 *\r?\n +(?:58b|\d\d+ *\r?\n.{0,200}[A-DF-Za-df-z]{2})",
    "sound": rb"(?:RIFF|RIFX|RF64)....WAVE|riff\x2e\x91|fLaC|FORM....AIF|caff\0|OggS|ID3[\2-\4]",
    "MATLAB 7.3": rb"MATLAB 7\.3 MAT",
    "MATLAB": rb"MATLAB 5\.0 MAT",
    "HDF5": rb"(?:.{512})?\x89HDF\r\n",
    "NumPy": rb"\x93NUMPY",
    "Parquet": rb"PAR1[^ -~]",
    "Excel": rb"\xd0\xcf\x11\xe0",
}
_BY_SUFFIX = {".mat": "MATLAB", ".h5": "HDF5", ".hdf5": "HDF5", ".uff": "UFF", ".unv": "UFF", ".mp3": "sound"}
"""Binary files that may begin with anything."""
_NOT_READ = {
    rb"7z\xbc\xaf|Rar!|.{257}ustar": "a 7-Zip, RAR or tar archive. Unpack it first",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first",
    rb"TDSh": "the index of a TDMS file. Name the .tdms file itself",
    rb"MDF {5}|UnFinMF ": "an ASAM MDF file, which is not read. Export it as MATLAB, HDF5, Parquet or CSV",
    rb"ARROW1": "a Feather file, which is not read. Save it as Parquet",
    rb"SQLite format": "an SQLite database. Export the samples as CSV",
    rb"\x80[\2-\5]": "a Python pickle, which is never loaded. Save it as .npy or Parquet",
    rb"%PDF|\x89PNG|\xff\xd8\xff": "a document or a picture, not a recording",
}
_PLAIN_NUMBERS = re.compile(rb"[-\d][-+.,;\deE \t\r\n]{64}")
_OPENING_BYTES = 1_024


class OpenedFile:
    """A file's contents. What had to be unpacked for them is removed when this object goes."""

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            raise InputError("it is a folder, not a file")
        self._scratch = Scratch()
        notes: list[str] = []
        file = out_of_archive(path, self._scratch)
        opening = _opening(file)
        if module := next((name for start, name in COMPRESSORS.items() if opening.startswith(start)), None):
            file = decompressed(file, module, self._scratch, notes)
            opening = _opening(file)
        self.format = _format(file, opening, path.suffix.lower())
        if self.format == "text" and (encoding := _wide_encoding(opening)):
            wide, file = file, self._scratch.new_file()
            with (
                wide.open(encoding=encoding, errors="replace") as text,
                file.open("w", encoding="utf-8") as copy,
            ):
                shutil.copyfileobj(text, copy)
            self.format = _format(file, _opening(file), "")
        if (
            self.format in ("MATLAB", "NumPy archive", "UFF")
            and file.stat().st_size > LARGEST_LOADED_MB * 1e6
        ):
            raise InputError(
                f"this format is read up to {LARGEST_LOADED_MB} MB. Save it as TDMS, WAV or .npy"
            )
        self.contents: Contents = import_module(f"{__name__}.{_MODULES[self.format]}").contents(file)
        self.contents.notes[:0] = notes


def _opening(file: Path) -> bytes:
    with file.open("rb", buffering=0) as stream:
        if opening := stream.read(_OPENING_BYTES):
            return opening
    raise InputError("it is empty")


def _wide_encoding(opening: bytes) -> str | None:
    """UTF-16 or UTF-32, in which digits and delimiters are not single bytes."""
    if b"\0" not in opening:
        return None
    encoding = encoding_of(opening)
    return encoding if encoding and re.match(r"utf.?(16|32)", encoding, re.I) else None


def _format(file: Path, opening: bytes, suffix: str) -> str:
    if _PLAIN_NUMBERS.match(opening):
        return "text"
    for name, signature in _SIGNATURES.items():
        if re.match(signature, opening, re.S):
            return name
    if opening.startswith(b"PK\3\4"):
        return _zipped_format(file)
    for signature, what in _NOT_READ.items():
        if re.match(signature, opening, re.S):
            raise InputError(f"it is {what}")
    if (b"\0" not in opening.rstrip(b"\0") and opening[0]) or _wide_encoding(opening):
        return "text"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    raise InputError(
        "it is damaged, or a binary file of a kind that daqd does not read. "
        "Export it as TDMS, UFF, MATLAB, HDF5, WAV or CSV"
    )


def _zipped_format(file: Path) -> str:
    with ZipFile(file) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return "Excel"
    if names and all(name.endswith(".npy") for name in names):
        return "NumPy archive"
    if "xl/workbook.bin" in names or "content.xml" in names:
        raise InputError("it is a binary Excel workbook or an OpenDocument file. Save it as .xlsx or CSV")
    raise InputError(
        "it is a zip archive within another, or one whose name does not end in .zip. Unpack it first"
    )
