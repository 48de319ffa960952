"""Running one job in several processes, each of which takes a share of it."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from gate.errors import GateError

Result = TypeVar("Result")

_MOST_SHARES = 4
"""Each process reads the whole input, so more would gain little."""


def shares_possible() -> int:
    """Compiled rules cannot be sent to a process, so it is forked, which needs Linux."""
    return min(_MOST_SHARES, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1


def in_shares(job: Callable[[int], Result], count: int) -> list[Result]:
    """Share 0 runs in this process."""
    helpers = []
    try:
        for share in range(1, count):
            forking = multiprocessing.get_context("fork")
            ours, theirs = forking.Pipe(duplex=False)
            helpers.append(
                (forking.Process(target=_help, args=(job, share, theirs), daemon=True), ours)
            )
            helpers[-1][0].start()
            theirs.close()
        results = [job(0), *(pipe.recv() for _, pipe in helpers)]
    except EOFError:
        raise GateError("a helping process died; is memory short?") from None
    finally:
        for process, _ in helpers:
            process.kill()
            process.join()
    if failure := next((each for each in results if isinstance(each, GateError)), None):
        raise failure
    return results


def _help(job: Callable[[int], object], share: int, pipe: Connection) -> None:
    try:
        pipe.send(job(share))
    except GateError as error:
        pipe.send(error)
    except KeyboardInterrupt:
        pass
