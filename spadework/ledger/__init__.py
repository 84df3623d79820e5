"""The ledger: the journal's history as real tables in `ledger.duckdb`. DuckDB is imported only when there is work."""

from spadework.ledger.upkeep import fold_quietly, keep_folding

__all__ = ["fold_quietly", "keep_folding"]
