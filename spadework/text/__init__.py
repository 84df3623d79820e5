"""Sentences, search terms and the passages that match a query, in any script."""
