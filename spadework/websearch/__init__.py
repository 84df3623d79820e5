"""Web search providers behind one interface. To add one, add a file to `providers/`."""

from spadework.websearch.provider import Provider
from spadework.websearch.registry import configured_provider, provider_named, provider_names

__all__ = ["Provider", "configured_provider", "provider_named", "provider_names"]
