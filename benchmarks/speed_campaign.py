"""`daqd runs` and the Python functions, each on a small input and on a large one.

Run alone with `python -m benchmarks.speed_campaign`. It takes minutes, and 2 GB in the temporary folder.
Times are CPU time, with imports done and nothing cached by daqd.
"""

import io
import logging
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

import daqd
from benchmarks.speed_history import LINEAR, USUAL_MINUTES, YEAR_RUNS, stretched
from benchmarks.speed_kernels import Ratio, race
from daqd.cli.main import app
from daqd.outcome import RunKey
from daqd.storage.journal import Journal
from tests.short_life import START, ShortLife

RATE_HZ = 25_600


def rows(year_runs=YEAR_RUNS):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        life = ShortLife(folder, "channels=[{name: ch1}, {name: ch2}, {name: ch3}]", "simulator.incidents=[]")
        lengths = np.random.default_rng(0).weibull(2, year_runs) + 0.1
        lengths = np.rint(USUAL_MINUTES * lengths / lengths.mean()).astype(int).tolist()
        few = store(life, folder / "few", lengths[: year_runs // 10])
        yield from command_rows(few, store(life, folder / "year", lengths), year_runs)
        yield from python_rows(life, folder)


def tenfold(work, large, small, job):
    """`job(1)` is the small input, and `job(10)` one ten times as large."""
    large_s, small_s = race(partial(job, 10), partial(job, 1), rounds=2)
    return Ratio(f"{work}, {large}", f"ten times {small}", large_s, 10 * small_s, LINEAR)


def command_rows(few, year, runs):
    def command(size, *words):
        with redirect_stdout(io.StringIO()):
            app(["runs", "--set", f"state_dir={year if size > 1 else few}", *words], standalone_mode=False)

    report = ("--report", str(year / "campaign.html"))
    for words in ((), ("--json",), ("--csv",), ("--weibull",), report, ("run-1", "--serial", "SN-1")):
        work = f"`{' '.join(('daqd runs', *words[: 1 if words == report else 2]))}`"
        yield tenfold(work, f"{runs} runs", f"{runs // 10}", lambda size, words=words: command(size, *words))


def python_rows(life, folder):
    signal, stored = np.concatenate([snapshot.samples[0] for snapshot in life.snapshots] * 2), {}
    for size in (1, 10):
        np.save(folder / f"{size}.npy", signal[: size * 6 * RATE_HZ])
        np.save(folder / f"life-{size}.npy", np.resize(signal[: 30 * 20_480], size * 50 * 20_480))
        stored[size] = store(life, folder / f"run-{size}", [size * USUAL_MINUTES])
    archived = daqd.open_run(life.archive(range(60)).config)
    times = archived.results["time"].unique()
    lives = np.random.default_rng(0).weibull(2, 230)
    jobs = {
        ("`daqd.read`", "60 s", "6 s"): lambda size: daqd.read(folder / f"{size}.npy", RATE_HZ),
        ("`daqd.envelope_spectrum`", "60 s", "6 s"): lambda size: daqd.envelope_spectrum(
            signal[: size * 6 * RATE_HZ], RATE_HZ, 3000, "6307"
        ),
        ("`daqd.replay`", "500 snapshots", "50"): lambda size: (
            daqd.replay(folder / f"life-{size}.npy", rate=RATE_HZ, interval=0.8, baseline=20).results
        ),
        ("`daqd.simulate`", "500 minutes", "50"): lambda size: daqd.simulate(50 * size).results,
        ("`daqd.open_run`", "25,000 minutes", "2,500"): lambda size: daqd.open_run(stored[size]).results,
        ("`records`", "60 snapshots", "6"): lambda size: archived.records(
            "none", until=times[6 * size - 1], channel=1
        ),
        ("`daqd.fit_weibull` with L10", "230 lives", "23"): lambda size: daqd.fit_weibull(
            lives[: 23 * size]
        ).life(0.1),
    }
    logging.getLogger("daqd").setLevel(logging.ERROR)
    for titles, job in jobs.items():
        yield tenfold(*titles, job)


def store(life, folder, runs_minutes):
    """A state folder with the short life stretched to each of these lengths, in running hours too."""
    start = START
    with Journal(folder / "journal.sqlite", durable=False) as journal:
        for number, minutes in enumerate(runs_minutes):
            run = RunKey(f"run-{number}", life.run.rig, "simulated")
            journal.start_run(run, life.settings.model_dump_json(), start)
            for outcome in stretched(life, run, start, minutes):
                for result in outcome.results:  # They are copies.
                    vars(result).update(
                        running_hours=(result.seq + 1) / 60, revolutions=3000 * (result.seq + 1)
                    )
                journal.commit(run, outcome)
            start += 60 * minutes
    return folder


if __name__ == "__main__":
    for row in rows():
        print(f"{row.work}: {1e3 * row.ours_s:,.1f} ms against {1e3 * row.rival_s:,.1f} ms for {row.rival}")
