"""A throwaway map that spills to disk, so that memory stays flat however large a run is."""

import sqlite3
import threading
from collections.abc import Iterable


class ScratchMap:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", isolation_level="DEFERRED", check_same_thread=False)
        self._db.execute("pragma journal_mode = off")
        self._db.execute("create table map (key text primary key, value blob)")
        self._lock = threading.RLock()  # threads would share a statement, and could get each other's rows

    def get(self, key: str) -> bytes | None:
        with self._lock:
            row = self._db.execute("select value from map where key = ?", (key,)).fetchone()
        return row[0] if row else None

    def update(self, pairs: Iterable[tuple[str, bytes | None]]) -> None:
        with self._lock:
            self._db.executemany("replace into map values (?, ?)", pairs)

    def __del__(self) -> None:
        self._db.close()
