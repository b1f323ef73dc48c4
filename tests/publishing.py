"""A journal with a publisher, standing in for the daemon."""

from daqd.config.settings import Settings
from daqd.outputs.mqtt import Publisher
from daqd.payloads import Status, moment
from daqd.storage.journal import Journal
from tests.outcomes import CHANNELS, RUN, START, outcome, until


def settings_for(port, rig=RUN.rig, **mqtt):
    return Settings(rig=rig, mqtt={"host": "127.0.0.1", "port": port, "messages_per_s": 2000} | mqtt)


class Station:
    """Use in `with`. The publisher starts at once unless `started` is false."""

    def __init__(self, folder, port, run=RUN, started=True, **mqtt):
        self.run, self.trip = run, None
        self.settings = settings_for(port, run.rig, **mqtt)
        self.journal = Journal(folder / "journal.sqlite", durable=False)
        self.journal.start_run(run, "{}", START)
        self.publisher = Publisher(self.settings, self.journal, self.status)
        if started:
            self.publisher.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.publisher.stop()
        self.journal.close()

    def status(self):
        problem = self.publisher.problem
        return Status(
            rig=self.run.rig,
            run=self.run.name,
            source=self.run.source,
            state="online",
            time=moment(START),
            trip=self.trip,
            backlog=self.journal.backlog,
            problems={"mqtt": problem} if problem else {},
        )

    def score(self, seqs, **details):
        for seq in seqs:
            self.journal.commit(self.run, outcome(seq, self.run, **details))
            self.publisher.wake()

    def wait_for_backlog(self, count=0):
        until(lambda: self.journal.backlog == count, 50)

    def wait_for_problem(self, words):
        return until(lambda: words in (problem := self.publisher.problem or "") and problem)


def seqs(listener, channel):
    return [result["seq"] for result in listener.payloads(f"/{channel}/result")]


def assert_complete(listener, count, channels=CHANNELS):
    """Each result has come, for the first time in order, and a repeat is the same message."""
    for channel in channels:
        until(lambda channel=channel: count - 1 in seqs(listener, channel), 50)
        distinct = {result["id"]: result["seq"] for result in listener.payloads(f"/{channel}/result")}
        assert list(distinct.values()) == list(range(count))
