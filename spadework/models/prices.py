"""What a model's tokens cost: from the user's settings, else from genai-prices."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from cachetools.func import ttl_cache

from spadework.errors import InputError
from spadework.settings import Price, home, settings
from spadework.spending.budget import Usage
from spadework.spending.money import to_nanos

FREE = Price(input=Decimal(0), output=Decimal(0))
FREE_PROVIDERS = ("local", "builtin")
NANOS_PER_TOKEN_AT_ONE_USD = 1000
WORST_CASE_STEP_TOKENS = 64


@dataclass(frozen=True, slots=True)
class Tariff:
    cost_nanos: Callable[[Usage], int]
    window_tokens: int | None = None

    def worst_nanos(self, input_tokens: int, output_tokens: int) -> int:
        """The input is rounded up, so that a job's rows share a few look-ups of the price list."""
        return _worst_nanos(self, -(-input_tokens // WORST_CASE_STEP_TOKENS) * WORST_CASE_STEP_TOKENS, output_tokens)


@ttl_cache(maxsize=256, ttl=1)  # Some prices change with the time of day.
def _worst_nanos(tariff: Tariff, input_tokens: int, output_tokens: int) -> int:
    """Writing to the prompt cache is the dearest way to be billed for input."""
    return tariff.cost_nanos(Usage(input_tokens, cache_write_tokens=input_tokens, output_tokens=output_tokens))


def tariff_for(name: str) -> Tariff:
    provider = name.partition("/")[0]
    if price := settings().prices.get(name) or (FREE if provider in FREE_PROVIDERS else None):
        return _set_tariff(price)
    try:
        return _listed_tariff(name)
    except LookupError as error:
        raise InputError(
            f'Unknown model or price: {name}. Check the name, or add [prices."{name}"] with `input` and `output` '
            f"(USD per million tokens) to {home() / 'config.toml'}"
        ) from error


def _set_tariff(price: Price) -> Tariff:
    read = price.input if price.cache_read is None else price.cache_read
    write = max(price.input, price.cache_write or 0)

    def cost_nanos(usage: Usage) -> int:
        plain = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        cached = usage.cached_tokens * read + usage.cache_write_tokens * write
        return round((plain * price.input + cached + usage.output_tokens * price.output) * NANOS_PER_TOKEN_AT_ONE_USD)

    return Tariff(cost_nanos)


@cache
def _listed_tariff(name: str) -> Tariff:
    import genai_prices

    provider, _, model = name.partition("/")
    listing = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_id=provider)

    def cost_nanos(usage: Usage) -> int:
        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
        return to_nanos(listing.model.calc_price(counts, listing.provider).total_price)

    return Tariff(cost_nanos, listing.model.context_window)
