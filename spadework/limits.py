"""The largest inputs that Spadework takes, past which it refuses at once, and what it spends unless told."""

QUESTION_CHARS = 100_000
SCHEMA_BYTES = 200_000
CELL_CHARS = 10_000_000
PAGE_BYTES = 50_000_000
"""After decompression."""
PAGE_SECONDS = 60
REQUEST_BYTES = 2_000_000
DEFAULT_CAP_USD = 10.0
"""For work that has no level of its own: a job, searches or fetches."""
