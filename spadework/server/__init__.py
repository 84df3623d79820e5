"""The Agent API server."""
