"""NumPy's archives of named arrays. Pickled objects are never loaded."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np

from daqd.errors import InputError
from daqd.recordings.contents import Contents
from daqd.recordings.formats import LARGEST_LOADED_MB
from daqd.recordings.formats.variables import from_variables, plain


def contents(path: Path) -> Contents:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if sum(member.file_size for member in ZipFile(file).infolist()) > LARGEST_LOADED_MB * 1e6:
            raise InputError(f"it unpacks to more than {LARGEST_LOADED_MB} MB. Save it as .npy")
        return from_variables(found for name in archive.files for found in plain(name, archive[name]))
