"""Keeping the ledger up to date without ever holding up the work. What is skipped now is folded later."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spadework.errors import SpadeworkError
from spadework.ledger.files import LedgerFile, newest

EVERY_S = 3.0
REST_PER_SECOND_OF_WORK = 5
OTHER_FOLDER_WAIT_S = 2.0


_in_background: list[LedgerFile] = []


def fold_quietly() -> None:
    """Fold now, unless `keep_folding` is about to. A problem is left for `sql`, `costs` and `doctor` to report."""
    with suppress(SpadeworkError):
        if (file := LedgerFile.of_home()) not in _in_background:
            _fold_if_free(file, use_standby=False)


@contextmanager
def keep_folding(every_s: float = EVERY_S) -> Iterator[None]:
    """Fold on a background thread while the block runs, and once more at its end."""
    file, done = LedgerFile.of_home(), threading.Event()

    def work() -> None:
        rest_s = every_s
        while not done.wait(rest_s):
            started = time.thread_time()
            _fold_if_free(file, use_standby=True)
            rest_s = max(every_s, (time.thread_time() - started) * REST_PER_SECOND_OF_WORK)

    thread = threading.Thread(target=work, name="spadework-ledger", daemon=True)
    thread.start()
    _in_background.append(file)
    try:
        yield
    finally:
        _in_background.remove(file)
        done.set()
        thread.join()
        fold_quietly()


def _fold_if_free(file: LedgerFile, *, use_standby: bool) -> None:
    with suppress(SpadeworkError, OSError):  # A lock's timeout is an OSError.
        if file.is_current() or not any(newest(file.source).values()):
            return
        from spadework.ledger.connection import Held
        from spadework.ledger.folding import fold

        with file.lock().acquire(timeout=OTHER_FOLDER_WAIT_S):
            try:
                fold(file)
                file.standby.remove()
            except Held:
                if use_standby:
                    if not file.standby.path.exists():
                        file.standby.copy_from(file)
                    fold(file.standby)
