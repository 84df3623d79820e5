"""Checks that what a model says is found in the sources that it cites."""
