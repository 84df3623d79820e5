"""Getting pages safely, and reading their text."""
