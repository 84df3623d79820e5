import pytest

from spadework.agent.skills import SkillTree
from spadework.errors import InputError
from tests.support.command import json_lines
from tests.support.model_server import Use
from tests.support.research import ask, events, in_turns


def write_skill(folder, text):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(text.encode())


def test_skills_are_disclosed_step_by_step(model):
    loads = [Use("load_skill", name=name) for name in ("wide-search", "wide-search/fanout", "fanout", "cooking")]
    server = model(in_turns(*loads, "Done."))
    ask(effort="xhigh")
    system, (parent, child, again, unknown) = server.prompts[0].system, server.prompts[-1].results
    assert "- wide-search: " in system and "fanout" not in system and "Pilot" not in system
    assert "Pilot" in parent and "- wide-search/fanout: " in parent and "people-search" not in parent
    assert "Snowball" in child and "loaded already" in again and "multi-hop" in unknown
    assert events("skill_loaded") == [{"skill": "wide-search"}, {"skill": "wide-search/fanout"}]


def test_a_level_can_preload_every_skill_that_it_can_use(model):
    server = model(in_turns("Done."))
    ask(effort="medium", overrides={"preload_skills": True, "without_skills": ["verification"]})
    [prompt] = server.prompts
    assert "# Skill: multi-hop" in prompt.system and "load_skill" not in prompt.tools
    assert "wide-search" not in prompt.system and "verification" not in prompt.system


def test_users_add_their_own_folders(home, tmp_path, configure):
    write_skill(
        home / "skills/law",
        "\ufeff---\r\nname: law\r\ndescription: Statutes\r\nlicense: MIT\r\n---\r\nRead {{ this }}.\r\n",
    )
    write_skill(home / "skills/law/tax", "---\ndescription: Tax law\n---\nCheck the year.")
    write_skill(tmp_path / "team/verification", "---\nname: verification\ndescription: Ours\n---\nAsk twice.")
    configure(SPADEWORK_SKILL_FOLDERS=tmp_path / "team")
    lines = {line["skill"]: line for line in json_lines("skills")}
    assert lines["verification"]["description"] == "Ours" and lines["law/tax"]["loaded_tokens"] == 4
    assert SkillTree.load().disclosed("law").startswith("Read {{ this }}.")


@pytest.mark.parametrize(
    ("text", "message"), [("Just text.", "YAML fields"), ("---\nname: x\n---\nBody", "description")]
)
def test_a_broken_skill_is_named(home, text, message):
    write_skill(home / "skills/broken", text)
    with pytest.raises(InputError, match=f"broken/SKILL.md.*{message}"):
        SkillTree.load()
