"""Checks of keys, prices and providers. The only calls are free ones, and no reply is shown: it may echo a key."""

from collections.abc import Iterator
from typing import Any

from spadework import ioloop
from spadework.care.checks import Check, Verdict
from spadework.errors import CallError, InputError
from spadework.http import request_json
from spadework.levels.profiles import level_names, resolve
from spadework.models.catalog import HOW_TO_SET_A_MODEL, KEY_VARIABLES, READER, check_name, is_configured
from spadework.models.prices import tariff_for
from spadework.settings import settings, variable
from spadework.websearch.registry import provider_named, provider_names

TIMEOUT_S = 10
LISTINGS = {
    "openai": ("https://api.openai.com/v1", "/models"),
    "anthropic": ("https://api.anthropic.com", "/v1/models?limit=1000"),
}


def check_keys() -> Iterator[Check]:
    names = [name for name in (*KEY_VARIABLES.values(), "SPADEWORK_LOCAL_URL") if _setting(name)]
    model = settings().model
    if model and not is_configured(model):
        missing = KEY_VARIABLES.get(model.partition("/")[0], "SPADEWORK_LOCAL_URL")
        yield Check("keys", Verdict.PROBLEM, f"The default model, {model}, cannot be called", f"Set {missing}")
    elif model or any(map(variable, KEY_VARIABLES.values())):
        yield Check("keys", Verdict.OK, f"Set: {', '.join(names)}" if names else f"The default model is {model}")
    else:
        yield Check("keys", Verdict.WARNING, f"No default model, so `ask` only quotes ({READER})", HOW_TO_SET_A_MODEL)


def check_prices() -> Iterator[Check]:
    models, unpriced = _models_in_use(), 0
    for name, users in models.items():
        try:
            check_name(name)
            tariff_for(name)
        except InputError as error:
            unpriced += 1
            yield Check("prices", Verdict.PROBLEM, f"{name}, named by {', '.join(users)}, would be refused", str(error))
    if not unpriced:
        yield Check("prices", Verdict.OK, f"Known for all {len(models)} models that levels and settings name")


def check_model_providers() -> Iterator[Check]:
    wanted: dict[str, list[str]] = {provider: [] for provider in (*KEY_VARIABLES, "local")}
    for name in _models_in_use():
        provider, _, model = name.partition("/")
        wanted.setdefault(provider, []).append(model)
    for provider, models in wanted.items():
        if provider != "builtin" and is_configured(f"{provider}/"):
            yield _check_model_provider(provider, models)


def check_search_providers() -> Iterator[Check]:
    named = settings().search
    names = [name for name in provider_names() if provider_named(name, need_key=False).is_configured()]
    for name in dict.fromkeys([named.strip().lower(), *names] if named else names):
        try:
            provider = provider_named(name)
        except InputError as error:
            yield Check(name, Verdict.PROBLEM, "It cannot search", str(error))
            continue
        why = "a search costs money" if provider.usd_per_1000 else "that takes a real search"
        yield Check(
            name, Verdict.UNCHECKED, f"Set up, but not called: {why}", f"Try: spadework search test --search {name}"
        )
    if not (named or names):
        keys = filter(None, (provider_named(name, need_key=False).key_variable for name in provider_names()))
        mend = f"Set one of {', '.join(keys)} or SPADEWORK_SEARXNG_URL"
        yield Check("search", Verdict.WARNING, "No provider: without --corpus, `ask` searches only Wikipedia", mend)


def _check_model_provider(provider: str, models: list[str]) -> Check:
    if provider not in (*LISTINGS, "local"):
        return Check(provider, Verdict.UNCHECKED, "Not called: Spadework knows no free call to this provider")
    url, key, url_name, key_name = _listing(provider)
    if not (key.isascii() and key.isprintable()):
        return Check(provider, Verdict.PROBLEM, f"{key_name} holds characters that no key has", "Paste the key again")
    headers = {"x-api-key": key, "anthropic-version": "2023-06-01"} if provider == "anthropic" else {}
    headers = headers or ({"Authorization": f"Bearer {key}"} if key else {})
    try:
        reply = ioloop.run(request_json(provider, url, headers=headers, timeout_s=TIMEOUT_S))
    except CallError as error:
        return Check(provider, Verdict.PROBLEM, str(error), f"Check {url_name}, the network, and that the server is up")
    if reply.status == 401:
        return Check(provider, Verdict.PROBLEM, "The key was refused", f"Set {key_name} to a valid key")
    if reply.status == 403:
        return Check(provider, Verdict.WARNING, "The key may not list models", f"If calls fail too, replace {key_name}")
    if reply.status != 200:
        return Check(provider, Verdict.PROBLEM, f"Listing models gave HTTP {reply.status}", f"Check {url_name}")
    listed = _listed_names(reply.body)
    if missing := [model for model in models if not any(name.startswith(model) for name in listed)]:
        mend = "Check the name, and that this account or server has the model"
        return Check(provider, Verdict.WARNING, f"It answers, but does not list {', '.join(missing)}", mend)
    unchecked = "" if provider == "local" else "; the account's credit was not checked"
    return Check(provider, Verdict.OK, f"It answers, and lists its models{unchecked}")


def _listing(provider: str) -> tuple[str, str, str, str]:
    """The URL that lists models and the key, then the variables that set them."""
    if provider == "local":
        key = settings().local_api_key
        url = f"{(settings().local_url or '').rstrip('/')}/models"
        return url, key.get_secret_value() if key else "", "SPADEWORK_LOCAL_URL", "SPADEWORK_LOCAL_API_KEY"
    (default, path), url_name, key_name = LISTINGS[provider], f"{provider.upper()}_BASE_URL", KEY_VARIABLES[provider]
    return (variable(url_name) or default).rstrip("/") + path, variable(key_name) or "", url_name, key_name


def _listed_names(body: Any) -> list[str]:
    try:
        return [str(entry["id"]) for entry in body["data"]]
    except (LookupError, TypeError):
        return []


def _models_in_use() -> dict[str, list[str]]:
    """Each model, with what names it. A broken level is another check's finding."""
    model = settings().model
    users = {model: ["the `model` setting"]} if model else {}
    for name in level_names():
        try:
            _, level = resolve(name)
        except InputError:
            continue
        for each in dict.fromkeys((*level.models, *level.small_models)):
            users.setdefault(each, []).append(name)
    return users


def _setting(name: str) -> str | None:
    return settings().local_url if name == "SPADEWORK_LOCAL_URL" else variable(name)
