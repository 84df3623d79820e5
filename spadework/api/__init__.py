"""The Python API, which the commands call too. `spadework/__init__.py` exports it."""
