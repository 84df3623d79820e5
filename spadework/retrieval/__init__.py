"""Searching and reading on a run's behalf: metered, remembered, and narrowed to what matters."""
