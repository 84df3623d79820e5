"""The agent's state and decisions. `flows/research.py` is the loop that drives them."""
