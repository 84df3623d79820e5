"""Web search providers behind one interface. To add one, add a file to `providers/`."""

from spadework.websearch.provider import Provider
from spadework.websearch.registry import PROVIDER_NAMES, configured_provider, provider_named

__all__ = ["PROVIDER_NAMES", "Provider", "configured_provider", "provider_named"]
