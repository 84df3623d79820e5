"""Prefect flows: research, jobs and evaluation."""
