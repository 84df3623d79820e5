"""Prefect tasks, and the key that they are checkpointed under."""
