import socket

from aiohttp import web

from spadework.ledger import fold_quietly
from tests.ledger.records import add_call, add_run, lines, printed
from tests.support.loopback import serving
from tests.support.model_server import KEY, model_server


def found(capsys, status):
    return {check["subject"]: check for check in lines(capsys, "doctor", status=status)}


def test_a_bare_home_has_only_warnings_and_starts_no_server(capsys, home):
    checks = found(capsys, 0)
    assert {name for name, check in checks.items() if check["verdict"] != "ok"} == {"keys", "search", "tokenizer"}
    assert "OPENAI_API_KEY" in checks["keys"]["mend"] and not (home / "prefect").exists()


def test_a_good_set_up_passes_without_a_paid_call(capsys, configure, prefect_server):
    with model_server(None) as server:
        configure(**server.variables("local"), BRAVE_API_KEY=KEY)
        checks = found(capsys, 0)
        assert [checks[name]["verdict"] for name in ("local", "prefect", "brave")] == ["ok", "ok", "unchecked"]
        configure(SPADEWORK_MODEL="local/misspelt", PREFECT_API_AUTH_STRING="someone:wrong-password")
        checks = found(capsys, 1)
        assert "misspelt" in checks["local"]["detail"] and "PREFECT_API_AUTH_STRING" in checks["prefect"]["mend"]
        assert server.requests == 0


def test_every_fault_is_named_with_its_mend_and_no_key(capsys, configure, home):
    async def refuse(request):
        return web.json_response({"error": f"Bad key {dict(request.headers)}"}, status=401)

    add_call(add_run())
    fold_quietly()
    for name in ("levels/mine.yaml", "skills/mine/SKILL.md", "roles/mine.md", "ledger.duckdb"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("[broken")
    with serving(refuse) as url, socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        down = f"http://user:{KEY}@127.0.0.1:{unanswered.getsockname()[1]}"
        configure(OPENAI_BASE_URL=url, OPENAI_API_KEY=KEY, ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=f"{KEY}”")
        configure(
            SPADEWORK_MODEL="openai/no-such", SPADEWORK_SEARCH="exa", SPADEWORK_LOCAL_URL=down, PREFECT_API_URL=down
        )
        checks, text = found(capsys, 1), printed(capsys, "doctor", status=1)
    problems = {name for name, check in checks.items() if check["verdict"] == "problem" and check["mend"]}
    assert problems == {"prices", "openai", "anthropic", "local", "exa", "levels", "skills", "roles", "prefect"}
    assert "mine.yaml" in checks["levels"]["detail"] and "ledger-damaged" in checks["ledger"]["detail"]
    assert KEY not in text + str(checks)


def test_broken_settings_and_a_broken_journal_are_findings(capsys, home):
    home.mkdir(exist_ok=True)
    (home / "journal.sqlite").write_text("not a database, though it is long enough to have a header" * 9)
    assert found(capsys, 1)["journal"]["verdict"] == "problem"
    (home / "config.toml").write_text("modle = 'x'")
    assert "modle" in found(capsys, 1)["settings"]["detail"]
