import json

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from spadework.orchestration.artifacts import Progress, escape_markdown, publish_markdown, publish_table
from tests.orchestration.flows import read, run_for_id

PIECES = [
    "![a](b)",
    "[a]: b",
    "<img src=x>",
    "<http://a.test>",
    "\n",
    "\r",
    "    ",
    "# ",
    "1. ",
    "```",
    "\\",
    "&lt;",
    "*a*",
]


@given(st.lists(st.sampled_from([*PIECES, "|a|\n|-|", "\n===", "\t", "é"])).map("".join))
def test_escaped_text_stays_text(text):
    blocks = MarkdownIt("commonmark").enable("table").parse(escape_markdown(text))
    inline = [token for block in blocks for token in block.children or []]

    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    assert {token.type for token in inline} <= {"text", "softbreak", "hardbreak"}
    assert "".join("".join(token.content for token in inline).replace("\u2060", "").split()) == "".join(text.split())


def test_bare_addresses_are_broken_up_so_that_they_are_not_linked():
    shown = escape_markdown("https://a.test WWW.a.test a@a.test").replace("\\", "")
    assert not any(sign in shown for sign in ("://", "WWW.", "a@"))


def test_artifacts_reach_the_run(prefect_server):
    def publish():
        publish_markdown("The answer", "# Yes \ud800")
        publish_table("rows", [{"n": n, "note": None} for n in range(1000)])
        Progress("progress").update(3, 4, "3 rows", final=True)

    data = {artifact["key"]: artifact["data"] for artifact in read("artifacts", run_for_id(publish))}

    assert data["the-answer"] == "# Yes ?"
    assert json.loads(data["rows"]) == [{"n": str(n), "note": ""} for n in range(200)]
    assert data["progress"] == 75


def test_publishing_outside_a_run_starts_no_server(home):
    publish_markdown("answer", "text")
    Progress("progress").update(1, 1)
    assert not (home / "prefect").exists()
