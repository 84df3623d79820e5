"""Finding providers by name, or by which key is set."""

import importlib
import pkgutil
from functools import cache

from spadework.errors import InputError
from spadework.websearch import providers
from spadework.websearch.provider import Provider


def provider_names() -> list[str]:
    """In order of preference."""
    return list(_providers())


def provider_named(name: str, *, need_key: bool = True) -> Provider:
    provider = _providers().get(name.strip().lower())
    if provider is None:
        raise InputError(f"Unknown search provider {name!r}; choose from {', '.join(provider_names())}")
    if need_key:
        provider.require_setup()
    return provider


def configured_provider() -> str | None:
    """The most preferred provider that the user has set up. One that needs no setting up is never chosen."""
    return next((name for name, provider in _providers().items() if provider.is_configured()), None)


@cache
def _providers() -> dict[str, Provider]:
    found = []
    for module in pkgutil.iter_modules(providers.__path__, f"{providers.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, Provider) and value.__module__ == module.name:
                found.append(value())
    return {provider.name: provider for provider in sorted(found, key=lambda each: (each.preference, each.name))}
