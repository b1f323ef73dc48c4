"""Tasks done in order by this process and by child processes on the other cores.

The children are plain `python -m` processes that exchange pickles over pipes. Unlike `multiprocessing`, that
neither forks a process with threads nor imports the user's script again, and it is the same on Windows.
This module imports nothing heavy, so that the children can start while their parent is still loading.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")

TASKS_IN_HAND = 2
"""A child has its next task before it finishes one, so that it never waits for its parent."""
MOST_AHEAD = 32
"""Tasks that may be begun beyond the one whose result is due. It bounds the memory."""


class ProcessPool:
    """For one call of `map`. A child that is slow to start, or that fails, only leaves more to the parent."""

    def __init__(self, children: int, module: str) -> None:
        """Each child imports `module` and calls its `prepare()` while it waits for work."""
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(
            filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])])
        )
        self._children: list[subprocess.Popen[bytes]] = []
        self._threads: list[threading.Thread] = []
        self._changed = threading.Condition()
        self._results: dict[int, bytes | None] = {}
        """Pickled, by the task's number; None for a task that a child has failed to do."""
        self._count = self._begun = self._due = 0
        with suppress(OSError):
            for _ in range(children):
                self._children.append(
                    subprocess.Popen(
                        [sys.executable, "-m", __name__, module],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.DEVNULL,
                        env=environment,
                    )
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._count = 0
            self._changed.notify_all()
        for child in self._children:
            child.kill()
        for thread in self._threads:
            thread.join()
        for child in self._children:
            with suppress(OSError), child:  # This closes its pipes, and waits for its end.
                pass

    def __len__(self) -> int:
        return len(self._children)

    def map(self, function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
        """The results in the order of the tasks. The function, tasks and results must be picklable."""
        self._count, pickled = len(tasks), pickle.dumps(function)
        for child in self._children:
            self._threads.append(
                threading.Thread(target=self._feed, args=(child, pickled, tasks), daemon=True)
            )
            self._threads[-1].start()
        own: dict[int, R] = {}
        for due, task in enumerate(tasks):
            with self._changed:
                self._due = due
                self._changed.notify_all()
            while due not in own and due not in self._results:
                with self._changed:
                    number = self._claim()
                    if number is None and due not in self._results:
                        self._changed.wait()
                if number is not None:
                    own[number] = function(tasks[number])
            if due in own:
                yield own.pop(due)
            else:
                result = self._results.pop(due)
                yield function(task) if result is None else pickle.loads(result)

    def _claim(self) -> int | None:
        """The number of the next task, unless there is none or it is too far ahead. Call it with the lock."""
        if self._begun >= min(self._count, self._due + MOST_AHEAD):
            return None
        self._begun += 1
        return self._begun - 1

    def _feed(self, child: "subprocess.Popen[bytes]", function: bytes, tasks: Sequence[Any]) -> None:
        assert child.stdin and child.stdout
        in_hand: deque[int] = deque()
        try:
            child.stdin.write(function)
            child.stdin.flush()
            pickle.load(child.stdout)  # The child is ready.
            while in_hand or self._begun < self._count:
                with self._changed:
                    number = self._claim() if len(in_hand) < TASKS_IN_HAND else None
                    if number is None and not in_hand and self._begun < self._count:
                        self._changed.wait()
                if number is not None:
                    in_hand.append(number)
                    pickle.dump(tasks[number], child.stdin)
                    child.stdin.flush()
                elif in_hand:
                    result = pickle.load(child.stdout)
                    with self._changed:
                        self._results[in_hand.popleft()] = result
                        self._changed.notify_all()
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._changed:
                self._results |= dict.fromkeys(in_hand)
                self._changed.notify_all()


def _serve(module: str) -> None:
    """A child's life. It ends when its parent closes the pipe."""
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def send() -> None:
        while True:
            pickle.dump(outbox.get(), replies)
            replies.flush()

    # A result is larger than a pipe's buffer, and the next task need not wait until it has been taken.
    threading.Thread(target=send, daemon=True).start()
    import_module(module).prepare()
    function = pickle.load(requests)
    outbox.put(b"")
    while True:
        outbox.put(pickle.dumps(function(pickle.load(requests)), pickle.HIGHEST_PROTOCOL))


if __name__ == "__main__":
    _serve(sys.argv[1])
