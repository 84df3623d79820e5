"""From a name such as `openai/gpt-6-luna` to a model. Each kind is imported only when it is named."""

import threading
from typing import TYPE_CHECKING

from spadework.errors import InputError
from spadework.settings import Settings, settings, variable

if TYPE_CHECKING:
    from spadework.models.base import Model

READER = "builtin/reader"
KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
HOW_TO_SET_A_MODEL = "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or set SPADEWORK_LOCAL_URL and give --model local/NAME"

_lock = threading.Lock()
_models: dict[str, tuple[Settings, "Model"]] = {}


def model_named(name: str) -> "Model":
    """Raises `InputError` for an unknown model, a missing key or an unknown price, and calls nobody."""
    with _lock:
        if name not in _models or _models[name][0] is not settings():
            _models[name] = (settings(), _build(name))
        return _models[name][1]


def check_name(name: str) -> None:
    provider, _, model = name.partition("/")
    if not model or (provider == "builtin" and name != READER):
        raise InputError(f"Unknown model: {name}. Use openai/NAME, anthropic/NAME, local/NAME or {READER}")


def is_configured(name: str) -> bool:
    """Whether its key or URL is set. Providers that we know no variable for are taken at their word."""
    provider = name.partition("/")[0]
    if provider == "local":
        return bool(settings().local_url)
    return provider not in KEY_VARIABLES or bool(variable(KEY_VARIABLES[provider]))


def _build(name: str) -> "Model":
    from spadework.models.prices import tariff_for

    check_name(name)
    if name == READER:
        from spadework.models.reader import Reader

        return Reader(name)
    if name.startswith("local/"):
        from spadework.models.local import LocalModel

        return LocalModel(name)
    tariff_for(name)  # Refuse an unknown name before the slow import.
    from spadework.models.hosted import HostedModel

    return HostedModel(name)
