"""The largest inputs that Spadework takes. Past these it refuses at once."""

QUESTION_CHARS = 100_000
SCHEMA_BYTES = 200_000
CELL_CHARS = 10_000_000
PAGE_BYTES = 50_000_000
"""After decompression."""
PAGE_SECONDS = 60
REQUEST_BYTES = 2_000_000
