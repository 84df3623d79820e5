"""The DuckDB ledger."""


def fold_quietly() -> None:
    """Not built yet."""
