"""The small files beside the journal that a campaign needs: a run's details, and a moved run's life.

They are not in the journal, so that they can be corrected for any run and stay when the run is moved.
"""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from daqd.errors import ConfigError, InputError, UnavailableError
from daqd.payloads import SourceKind
from daqd.storage.database import moved_note
from daqd.storage.durable import set_aside, sync, write_atomically
from daqd.storage.run import Run

VERSION = 1
_LARGEST_BYTES = 1_000_000

GivenOutcome: TypeAlias = Literal["failed", "suspended", "excluded"]
_Line: TypeAlias = Annotated[
    str, Field(pattern=r"^\P{Cc}*$"), BeforeValidator(lambda text: " ".join(str(text).split()))
]


class DamagedFileError(InputError):
    """One run's file cannot be read. The other runs are not affected."""


class _Version(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    version: int = VERSION


class _RunFile(_Version):
    model_config = ConfigDict(extra="forbid")

    FOLDER: ClassVar[str]

    @classmethod
    def path(cls, state_dir: Path, run: str) -> Path:
        return state_dir / cls.FOLDER / f"{run}.json"

    @classmethod
    def runs(cls, state_dir: Path) -> set[str]:
        return {path.stem for path in (state_dir / cls.FOLDER).glob("[!.]*.json")}

    @classmethod
    def load(cls, state_dir: Path, run: str) -> Self | None:
        """None if the run has no such file."""
        path = cls.path(state_dir, run)
        try:
            with path.open("rb") as file:
                text = file.read(_LARGEST_BYTES)
            if (version := _Version.model_validate_json(text).version) > VERSION:
                raise ConfigError(f"{path} has format {version}, which is newer than this daqd: upgrade daqd")
            return cls.model_validate_json(text)
        except FileNotFoundError:
            return None
        except ValidationError:
            raise DamagedFileError(f"{path} is damaged") from None

    def store(self, state_dir: Path, run: str) -> None:
        path = self.path(state_dir, run)
        path.parent.mkdir(exist_ok=True)
        sync(state_dir)
        write_atomically(path, f"{self.model_dump_json()}\n".encode())


class Details(_RunFile):
    """What the user has said about a run."""

    FOLDER = "details"

    outcome: GivenOutcome | None = None
    """None means that daqd decides the outcome from what it measured."""
    serial: Annotated[_Line, Field(max_length=100)] = ""
    remarks: Annotated[_Line, Field(max_length=1000)] = ""
    life_hours: Annotated[float, Field(gt=0, le=1e7)] | None = None
    """The life as the user knows it, in place of the one that daqd saw."""


class Age(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    hours: float
    revolutions: int | None


class Course(BaseModel):
    """One channel's trends against running hours, thinned in a way that keeps the worst values."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    hours: list[float]
    rms_g: list[float | None]
    health: list[float | None]
    kurtosis: list[float | None]


class MeasuredLife(_RunFile):
    """What daqd saw of a run. It is stored when the run is moved, so that the run stays in its campaign."""

    FOLDER = "moved-lives"

    rig: str
    source: SourceKind
    started: float
    bearings: list[str]
    loads: list[float]
    """The nominal ones."""
    end: Age
    warning: Age | None
    failure: Age | None
    is_complete: bool
    """The rig was stopped at the test's set length."""
    doubt: str | None
    """Why it may have failed although `failure` is None."""
    channel: str | None
    """The sensor nearest the damage."""
    part: str | None
    unobserved_s: float
    elapsed_s: float
    course: Course | None = None


def checked_details(values: dict[str, Any]) -> Details:
    try:
        return Details.model_validate(values)
    except ValidationError as refusal:
        error = refusal.errors()[0]
        problem = {
            "string_pattern_mismatch": "it holds a control character",
            "too_long": f"it is longer than {error.get('ctx', {}).get('max_length')} characters",
        }.get(error["type"], error["msg"].replace("Input", "it"))
        raise InputError(f"--{str(error['loc'][0]).replace('_', '-')} cannot be used: {problem}") from None


def change_details(state_dir: Path, run: str, changes: dict[str, Any]) -> list[str]:
    """Change some of a run's details, and return notes for the user. The caller holds the state folder."""
    if run not in runs_with_files(state_dir):
        Run.open(state_dir, run)
    notes = []
    try:
        try:
            details = Details.load(state_dir, run) or Details()
        except DamagedFileError as damage:
            aside, details = set_aside(Details.path(state_dir, run)), Details()
            notes.append(f"{damage}, so it is now {aside.name} and the details begin again.")
        checked_details(details.model_dump() | changes).store(state_dir, run)
    except OSError as error:
        raise UnavailableError(f"the details of run {run} were not changed: {error}") from error
    return notes


def runs_with_files(state_dir: Path) -> set[str]:
    """The runs that have left a file here, and so belong to the campaign even if the journal lacks them."""
    notes = moved_note(state_dir, "-").parent.glob("[!.]*")
    return {note.name for note in notes} | MeasuredLife.runs(state_dir) | Details.runs(state_dir)
