"""Checking a set-up. One failure never hides the next."""

import base64
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from spadework import ioloop, tokens
from spadework.agent.roles import load_roles
from spadework.agent.skills import SkillTree
from spadework.care import providers
from spadework.care.checks import Check, Verdict
from spadework.errors import InputError, SpadeworkError, StorageError
from spadework.http import request_json
from spadework.journal import journal
from spadework.ledger.files import LedgerFile
from spadework.ledger.reading import is_sound, read
from spadework.levels.level import Level
from spadework.levels.profiles import level_names, resolve
from spadework.orchestration.server import running_server
from spadework.prompts import prompts_digest
from spadework.redaction import redact
from spadework.settings import Settings, home, reload_settings, settings, variables
from spadework.spending.recovery import recover
from spadework.tools.registry import tools_by_name

LOW_DISK_BYTES = 500_000_000
MEND_FILE = "Correct that file, or move it away"


def doctor() -> list[Check]:
    """Check the settings, keys, prices, providers, files and stores. It spends nothing and starts no server."""
    reload_settings()
    try:
        settings()
    except InputError as error:
        return [Check("settings", Verdict.PROBLEM, str(error), "Correct it; nothing else can be checked until then")]
    examinations: list[tuple[str, Callable[[], Iterator[Check]], str]] = [
        ("home", _home, "Set SPADEWORK_HOME to a folder that you can write to"),
        ("settings", _settings, ""),
        ("keys", providers.check_keys, ""),
        ("prices", providers.check_prices, ""),
        ("providers", providers.check_model_providers, "Check the providers' URLs and keys"),
        ("search", providers.check_search_providers, ""),
        ("tokenizer", _tokenizer, ""),
        ("levels", _levels, "Correct the `effort` setting, or that level's file"),
        ("skills", _skills, MEND_FILE),
        ("roles", _roles, MEND_FILE),
        ("prefect", _prefect, "Start that server, correct PREFECT_API_URL, or run `spadework stop` for a private one"),
        ("journal", _journal, "Mend that cause. A damaged journal can be restored from a backup, or moved away"),
        ("ledger", _ledger, "Mend that cause, or move the ledger away: it is rebuilt from the journal"),
    ]
    checks = [check for examination in examinations for check in _examine(*examination)]
    return [replace(check, detail=redact(check.detail), mend=redact(check.mend)) for check in checks]


def _examine(subject: str, examination: Callable[[], Iterator[Check]], mend: str) -> Iterator[Check]:
    try:
        yield from examination()
    except (SpadeworkError, OSError, ValueError) as error:
        yield Check(subject, Verdict.PROBLEM, " ".join(str(error).split()), mend)


def _home() -> Iterator[Check]:
    free = shutil.disk_usage(home()).free
    detail = f"{home()}, with {free / 1e9:,.1f} GB free"
    if free < LOW_DISK_BYTES:
        yield Check("home", Verdict.WARNING, detail, "Free some space; `spadework prune` may help")
    else:
        yield Check("home", Verdict.OK, detail)


def _settings() -> Iterator[Check]:
    known = {f"SPADEWORK_{name.upper()}" for name in (*Settings.model_fields, "home", "working_folder")}
    for name in sorted(name for name in variables() if name.startswith("SPADEWORK_") and name not in known):
        yield Check("settings", Verdict.WARNING, f"{name} is not a setting", "Correct its name, or unset it")


def _tokenizer() -> Iterator[Check]:
    if tokens.vocabulary_is_cached():
        yield Check("tokenizer", Verdict.OK, f"The {tokens.ENCODING} vocabulary is cached")
        return
    mend = f"""While online, run: python -c "import tiktoken; tiktoken.get_encoding('{tokens.ENCODING}')\""""
    yield Check("tokenizer", Verdict.WARNING, "No vocabulary, so text sizes are estimated; bills are unaffected", mend)


def _levels() -> Iterator[Check]:
    problems = [check for name in level_names() for check in _examine("levels", partial(_level, name), MEND_FILE)]
    yield from dict.fromkeys(problems)
    if not problems:
        yield Check("levels", Verdict.OK, f"{', '.join(level_names())}; the default is {resolve(settings().effort)[0]}")


def _level(name: str) -> Iterator[Check]:
    effort, level = resolve(name)
    prompts_digest(level.prompts)
    for tool in sorted(set(level.tools) - tools_by_name().keys()):
        yield Check("levels", Verdict.PROBLEM, f"{effort} names an unknown tool: {tool}", "Correct its `tools`")


def _skills() -> Iterator[Check]:
    yield Check("skills", Verdict.OK, f"{len(SkillTree.load().by_path)} can be read")


def _roles() -> Iterator[Check]:
    yield Check("roles", Verdict.OK, ", ".join(load_roles(Level.model_fields["prompts"].default)))


def _prefect() -> Iterator[Check]:
    from spadework.orchestration.adapted.scope import named_server

    key = None
    if named := named_server():
        url, whose = str(named.api.url), "Your server"
        auth, key = (secret and secret.get_secret_value() for secret in (named.api.auth_string, named.api.key))
    elif server := running_server():
        url, whose, auth = server.api_url, "The private server", server.auth
    else:
        yield Check("prefect", Verdict.OK, "The private server is not running; it starts when it is needed")
        return
    credential = f"Basic {base64.b64encode(str(auth).encode()).decode()}" if auth else key and f"Bearer {key}"
    headers = {"Authorization": str(credential)} if credential and not urlsplit(url).username else {}
    # Unlike the health check, this needs the password and the server's database.
    count = request_json("Prefect", f"{url.rstrip('/')}/flows/count", headers=headers, timeout_s=10, body={})
    status = ioloop.run(count).status
    if status in (401, 403):
        mend = "Set PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud"
        yield Check("prefect", Verdict.PROBLEM, f"{whose} at {url} refused the credentials", mend)
    elif status != 200:
        raise SpadeworkError(f"{whose} at {url} answered with HTTP {status}")
    else:
        yield Check("prefect", Verdict.OK, f"{whose} answers at {url}")


def _journal() -> Iterator[Check]:
    database = journal()
    if not database.shared and (found := database.value("PRAGMA quick_check(1)")) != "ok":
        raise StorageError(f"The journal ({database.name}) is damaged: {found}")
    recover()
    yield Check("journal", Verdict.OK, f"{database.name} can be read")
    if unfinished := database.value(
        "SELECT COUNT(*) FROM runs WHERE status = 'interrupted' AND request != '' AND COALESCE(job_id, run_id) = run_id"
    ):
        mend = "`spadework runs --status interrupted` lists them, and `spadework resume RUN` finishes one"
        yield Check("journal", Verdict.WARNING, f"Interrupted runs: {unfinished:,}", mend)


def _ledger() -> Iterator[Check]:
    file = LedgerFile.of_home()
    is_sound()
    [(calls,)] = read(lambda ledger: ledger.execute("SELECT count(*) FROM calls").fetchall())
    if file.is_current() or not file.standby.path.exists():
        yield Check("ledger", Verdict.OK, f"{file.path}: {calls:,} calls")
    else:
        detail = f"Another program holds {file.path}, and sees no new rows. Spadework's own commands see all {calls:,}"
        yield Check("ledger", Verdict.WARNING, f"{detail} calls", "Close it there, and the file catches up")
    for path in file.kept_aside():
        mend = "Copy out what you need of it, such as your own tables, and delete it"
        yield Check("ledger", Verdict.WARNING, f"The ledger was rebuilt, and the old one is {path}", mend)
