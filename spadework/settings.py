"""Settings, from `SPADEWORK_*` variables, then `.env`, then `config.toml` in the home."""

import os
import tomllib
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from spadework.errors import InputError

Usd = Annotated[Decimal, Field(ge=0)]
TEXT_ENCODING = "utf-8-sig"


class Price(BaseModel):
    """USD per million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: Usd
    output: Usd
    cache_read: Usd | None = None
    cache_write: Usd | None = None


class Rate(BaseModel):
    """What one provider allows this account."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SPADEWORK_", env_file=".env", env_file_encoding=TEXT_ENCODING, env_ignore_empty=True, extra="ignore"
    )

    effort: str = Field("low", description="The level used when none is given")
    model: str | None = Field(None, description="The model used when none is given; it replaces a level's models")
    search: str | None = Field(None, description="The search provider used when none is given")
    local_url: str | None = Field(None, description="Base URL of the Chat Completions server behind `local/` models")
    local_api_key: SecretStr | None = Field(None, description="Bearer key for that server")
    local_window_tokens: PositiveInt | None = Field(None, description="Its context window, if it does not report one")
    searxng_url: str | None = Field(None, description="Base URL of a SearXNG instance")
    contact: str | None = Field(None, description="A URL or email address for the User-Agent; Wikipedia wants one")
    search_urls: dict[str, str] = Field({}, description="Other base URLs for search providers, by name")
    search_prices: dict[str, Usd] = Field({}, description="USD per 1,000 searches, by provider")
    prices: dict[str, Price] = Field({}, description="USD per million tokens, by model")
    rates: dict[str, Rate] = Field({}, description="Request and token rates, by provider")
    allow_hosts: Annotated[list[str], NoDecode] = Field([], description="Intranet hosts that may be fetched")
    host_requests_per_s: PositiveFloat = Field(4, description="Page requests a second to one host")
    skill_folders: Annotated[list[Path], NoDecode] = Field([], description="More folders of skills")
    database_url: SecretStr | None = Field(None, description="A PostgreSQL URL: shares the journal between machines")
    server_idle_s: PositiveFloat = Field(1800, description="Idle time after which the private Prefect server exits")
    call_timeout_s: PositiveFloat = Field(600, description="The longest wait for one hosted model call")
    api_key: SecretStr | None = Field(None, description="The bearer key that `spadework serve` requires")
    download_vocabulary: bool = Field(True, description="Let tiktoken download its vocabulary, once")

    @field_validator("allow_hosts", "skill_folders", mode="before")
    @classmethod
    def _split_commas(cls, value: object) -> object:
        return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, dotenv_settings, init_settings  # `config.toml` arrives as the init values.


@cache
def settings() -> Settings:
    _dotenv()  # Its error names the file, which pydantic's would not.
    path = home() / "config.toml"
    try:
        values = tomllib.loads(path.read_text(TEXT_ENCODING)) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    if unknown := values.keys() - Settings.model_fields.keys():
        raise InputError(f"{path} has an unknown setting: {', '.join(sorted(unknown))}")
    try:
        return Settings(**values)
    except ValidationError as error:
        raise InputError.invalid("Bad setting", error) from error
    except ValueError as error:
        raise InputError(f"Bad setting: {error}") from error


@cache
def home() -> Path:
    """The folder that holds all state. Only its owner can read it."""
    named = variable("SPADEWORK_HOME")
    path = user_path(named).resolve() if named else user_data_path("spadework", appauthor=False)
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {path} as SPADEWORK_HOME: {error.strerror}") from error
    return path


def variable(name: str) -> str | None:
    """A variable from the environment or `.env`, such as a vendor's key."""
    return (os.environ.get(name) or _dotenv().get(name) or "").strip() or None


def variables() -> dict[str, str]:
    return {name: value for name, value in _dotenv().items() if value} | dict(os.environ)


def reload_settings() -> None:
    """Entry points call this, so that a long-lived process sees changes to its environment."""
    for cached in (settings, home, _dotenv):
        cached.cache_clear()


@cache
def _dotenv() -> dict[str, str | None]:
    try:
        return dotenv_values(".env", encoding=TEXT_ENCODING)
    except UnicodeDecodeError as error:
        raise InputError(".env is not UTF-8 text; save it as UTF-8") from error


def user_path(path: str | Path) -> Path:
    """With `~` expanded. `Path.expanduser` would raise for a file whose name only starts like a user's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
