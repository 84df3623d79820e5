import json
import shutil
from pathlib import Path

import pytest

from spadework.agent import skills
from spadework.agent.options import Options
from spadework.agent.plan import NOT_IN_KEY, Plan
from spadework.agent.planning import make_plan
from spadework.agent.skills import SkillTree
from spadework.errors import InputError
from spadework.keys import digest
from spadework.levels.level import Level
from spadework.levels.profiles import level_names, releases, resolve
from spadework.prompts import prompts_digest
from spadework.tools.registry import tools_by_name
from tests.support.command import CORPUS, json_lines, spadework

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


def fingerprint(effort):
    level = resolve(effort)[1]
    tools = [tool.spec for tool in tools_by_name().values() if {tool.name, tool.comes_with} & set(level.tools)]
    offered = SkillTree.load((), level.skills).offered(level.tools, level.without_skills).by_path
    texts = [skill.model_dump() for skill in offered.values() if "load_skill" in level.tools]
    return digest(level.model_dump(), prompts_digest(level.prompts), sorted(tools, key=lambda tool: tool.name), texts)


def plan(**options):
    return make_plan(Options.checked(corpus=CORPUS, **options), dry_run=True)


def write_level(home, name, text):
    (home / "levels").mkdir(parents=True, exist_ok=True)
    (home / "levels" / name).write_text(text)


def test_a_released_version_never_changes():
    """Its fields, prompts, tool descriptions and skills. To change one, release a new version and add it here."""
    assert {known.effort: fingerprint(known.effort) for name in level_names() for known in releases(name)} == RELEASED


def test_a_new_built_in_skill_reaches_only_the_levels_that_name_it(tmp_path, monkeypatch):
    before = plan(effort="medium").key
    folder = shutil.copytree(skills.BUILT_IN, tmp_path / "built-in") / "law"
    folder.mkdir()
    (folder / "SKILL.md").write_text("---\ndescription: Rulings\n---\nRead the ruling.")
    monkeypatch.setattr(skills, "BUILT_IN", folder.parent)
    assert plan(effort="medium").key == before
    assert list(plan(effort="medium", overrides={"skills": ["law"]}).skills.by_path) == ["law"]
    for field in ("skills", "without_skills"):
        with pytest.raises(InputError, match=r"multihop\. They are"):
            plan(effort="medium", overrides={field: ["multihop"]})


def test_a_name_follows_the_newest_version_and_a_pin_stays():
    assert resolve("High")[0] == resolve("high@latest")[0] == "high@2027-01-02.1"
    assert "load_skill" in resolve("high")[1].tools and "load_skill" not in resolve("high@2027-01-02.0")[1].tools


def test_an_option_replaces_its_field_alone():
    assert plan(max_steps=2).level == plan().level.changed({"max_steps": 2})


def test_one_name_stands_for_a_list_of_one():
    assert plan(overrides={"tools": "web_search"}, filters={"domains": "a.example"}).level.tools == ("web_search",)


def test_a_cap_for_ultra_covers_all_four_agents():
    assert plan(effort="ultra").level.total_cost_usd == 70
    assert plan(effort="ultra", max_cost=7).level.max_cost_usd == 2


def test_caps_and_time_are_the_only_level_fields_outside_the_key():
    assert plan(max_cost=9, max_minutes=1).key == plan().key != plan(max_tool_calls=3).key
    assert {"effort": True, "corpus": True, "level": {"max_cost_usd", "max_minutes"}} == NOT_IN_KEY
    assert NOT_IN_KEY.keys() <= Plan.model_fields.keys() and NOT_IN_KEY["level"] <= Level.model_fields.keys()


def test_the_other_vendors_model_is_used_when_only_its_key_is_set(configure):
    configure(ANTHROPIC_API_KEY="sk-test-key")
    level = plan(effort="high").level
    assert (level.models, level.small_models) == (("anthropic/claude-sonnet-5-6",), ("anthropic/claude-haiku-5-5",))


def test_only_ask_falls_back_to_the_reader_and_wikipedia(configure):
    with pytest.raises(InputError, match="No model is configured"):
        make_plan(Options())
    with pytest.raises(InputError, match="Nothing to search"):
        make_plan(Options(model="builtin/reader"))
    keyless = make_plan(Options(), keyless_defaults=True)
    assert (keyless.model, keyless.search) == ("builtin/reader", "wikipedia")


def test_users_add_their_own_levels(home):
    write_level(
        home, "Mine.yml", "\ufeffdescription: My own\r\nextends: low\r\nmodels: [local/mine]\r\nmax_steps: 8\r\n"
    )
    write_level(home, "low.yaml", "versions:\n  2027-02-01.0:\n    extends: low@2027-01-02.0\n    max_tool_calls: 20\n")
    lines = {line["effort"]: line for line in json_lines("levels")}
    assert lines["low@2027-02-01.0"]["versions"] == ["2027-01-02.0", "2027-02-01.0"]
    mine = lines["mine@custom"]
    assert (mine["max_steps"], mine["max_tool_calls"], mine["small_models"]) == (8, 20, [])
    assert "mine@custom" in spadework("levels").stdout and "fetch_tokens" in spadework("levels", "mine").stdout


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("bad", "max_steps: [", "not a valid level file"),
        ("bad", "", "field: value"),
        ("bad", "extends: low\nmax_step: 3", "max_step: unknown field"),
        ("bad", "max_steps: 3", "models: Field required"),
        ("bad", "extends: bad", "leads back"),
        ("bad", "versions:\n  one: {extends: low}", "written like"),
        ("low", "versions:\n  2027-01-02.0: {extends: fast}", "frozen"),
    ],
)
def test_a_broken_level_file_is_named_in_one_line(home, name, text, message):
    write_level(home, f"{name}.yaml", text)
    with pytest.raises(InputError, match=message) as raised:
        resolve(name)
    assert f"{name}.yaml" in str(raised.value) and "\n" not in str(raised.value)
    assert resolve("fast")
