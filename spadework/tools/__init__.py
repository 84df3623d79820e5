"""The agent's tools. To add one, write a `Tool` subclass in a new file here, and name it in a level's `tools`."""
