"""Spadework: a research agent with checked citations and a budget it cannot exceed."""
