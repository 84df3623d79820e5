"""The journal: the record of every run, call and checkpoint. SQLite on one machine, PostgreSQL across several."""

from spadework.journal.database import Journal, journal, next_seq

__all__ = ["Journal", "journal", "next_seq"]
