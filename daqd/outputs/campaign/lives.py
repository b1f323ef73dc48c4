"""The table of lives: what daqd saw of each run, together with what the user has said about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from daqd.errors import InputError
from daqd.outputs.campaign.measuring import measure
from daqd.payloads import SourceKind, Time, moment
from daqd.storage.database import MOVED_RUN_FILE, moved_note
from daqd.storage.run import Run, connected_runs, list_runs
from daqd.storage.run_files import Age, DamagedFileError, Details, MeasuredLife, runs_with_files


class Life(BaseModel):
    """One row, as `daqd runs --json` prints it. docs/reference/output.md describes the fields."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    run: str
    outcome: Literal["failed", "suspended", "running", "excluded", "unknown"]
    outcome_by: Literal["daqd", "user"] = "daqd"
    serial: str | None = None
    remarks: str | None = None
    started: Time | None = None
    running_hours: float | None = None
    revolutions: int | None = None
    warning_hours: float | None = None
    warning_revolutions: int | None = None
    failure_hours: float | None = None
    failure_revolutions: int | None = None
    life_hours: float | None = None
    life_revolutions: int | None = None
    life_by: Literal["daqd", "user"] = "daqd"
    part: str | None = None
    channel: str | None = None
    unobserved_hours: float | None = None
    unobserved_share: float | None = None
    moved_to: str | None = None
    rig: str | None = None
    source: SourceKind | None = None


@dataclass(frozen=True)
class Campaign:
    lives: list[Life]
    """Oldest first."""
    measured: dict[str, MeasuredLife]
    """By run. One whose figures are lost has none."""
    problems: list[str]
    """Why some outcomes are unknown."""


def read_campaign(state_dir: Path, patterns: Sequence[str] = (), with_courses: bool = False) -> Campaign:
    """The runs whose names fit a pattern such as `lot-a-*`, or else all. Moved runs are among them."""
    with connected_runs(state_dir) as runs:
        return _read(state_dir, {run.name: run for run in runs}, patterns, with_courses)


def _read(state_dir: Path, stored: dict[str, Run], patterns: Sequence[str], with_courses: bool) -> Campaign:
    state_dir = next((run.state_dir for run in stored.values()), state_dir)
    current = None if (state_dir / MOVED_RUN_FILE).exists() else next(reversed(stored), None)
    names = [*sorted(runs_with_files(state_dir) - stored.keys()), *stored]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(
                f"there is no run {pattern!r}; the latest are {', '.join(names[-10:]) or 'none'}"
            )
    campaign = Campaign([], {}, [])
    for name in names:
        if not patterns or any(fnmatchcase(name, pattern) for pattern in patterns):
            _add(campaign, state_dir, name, stored.get(name), name == current, with_courses)
    campaign.lives.sort(key=lambda life: (life.run == current, life.started or moment(0)))
    return campaign


def _add(
    campaign: Campaign, state_dir: Path, name: str, run: Run | None, is_current: bool, with_course: bool
) -> None:
    note = moved_note(state_dir, name)
    moved_to = note.read_text(encoding="utf-8").strip() if run is None and note.exists() else None
    details: Details | None = None
    try:
        details = Details.load(state_dir, name) or Details()
    except DamagedFileError as error:
        campaign.problems.append(f"{error}. Set the details of run {name} again.")
    try:
        campaign.measured[name] = measure(run, with_course) if run else _moved(state_dir, name, moved_to)
    except InputError as error:
        if not (details and details.outcome and (details.life_hours or details.outcome == "excluded")):
            campaign.problems.append(
                f"The figures of run {name} cannot be read: {error}. Give its --outcome and --life-hours, "
                "or set --outcome excluded."
            )
    campaign.lives.append(_life(name, campaign.measured.get(name), details, is_current, moved_to))


def _moved(state_dir: Path, name: str, folder: str | None) -> MeasuredLife:
    """The figures that the move left behind or, where it left none, those of the run in its new folder."""
    if kept := MeasuredLife.load(state_dir, name):
        return kept
    if folder is None:
        raise InputError("the journal no longer holds it")
    if not (runs := [run for run in list_runs(Path(folder)) if run.name == name]):
        raise InputError(f"it was moved to {folder}, where it is not now")
    return measure(runs[0])


def _life(
    name: str, seen: MeasuredLife | None, details: Details | None, is_current: bool, moved_to: str | None
) -> Life:
    """One row of the table. `details` is None if that file is damaged, and the outcome is then unknown."""
    given = details or Details()
    life = Life(
        run=name,
        outcome=given.outcome or "unknown",
        outcome_by="user" if given.outcome else "daqd",
        serial=given.serial or None,
        remarks=given.remarks or None,
        life_hours=given.life_hours,
        life_by="user" if given.life_hours else "daqd",
        moved_to=moved_to,
    )
    if seen is None:
        return life
    usual = "failed" if seen.failure else "running" if is_current and not seen.is_complete else "suspended"
    outcome = given.outcome or (usual if details else "unknown")
    age = seen.failure if outcome == "failed" and seen.failure else seen.end
    if given.life_hours:
        per_hour = seen.end.revolutions / seen.end.hours if seen.end.revolutions and seen.end.hours else None
        age = Age(
            hours=given.life_hours, revolutions=round(per_hour * given.life_hours) if per_hour else None
        )
    fields = seen.model_dump(include={"rig", "source", "part", "channel"})
    for title, each in {"warning": seen.warning, "failure": seen.failure, "life": age}.items():
        fields |= {f"{title}_hours": each.hours, f"{title}_revolutions": each.revolutions} if each else {}
    return life.model_copy(
        update={
            **fields,
            "outcome": outcome,
            "started": moment(seen.started),
            "running_hours": seen.end.hours,
            "revolutions": seen.end.revolutions,
            "unobserved_hours": round(seen.unobserved_s / 3600, 4),
            "unobserved_share": round(seen.unobserved_s / seen.elapsed_s, 4) if seen.elapsed_s else 0.0,
        }
    )
