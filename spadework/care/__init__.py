"""Looking after a home: `doctor` and `prune`."""
