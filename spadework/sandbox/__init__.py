"""The sandbox for the model's code, and the small SDK that the code can call."""
