"""The job engine behind `bulk`, `screen` and evaluation: many rows, one cap, and a checkpoint for each row."""
