"""The journal: the record of every run, call and checkpoint. SQLite on one machine, PostgreSQL across several."""

from spadework.journal.database import Journal, batches, journal, marks, next_seq

__all__ = ["Journal", "batches", "journal", "marks", "next_seq"]
