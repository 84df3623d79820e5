"""Scoring levels on question sets, and the loop that improves them: tune, gate, promote."""
