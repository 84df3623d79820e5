import enum
import json

import pytest
from pydantic import BaseModel, Json

from spadework import limits
from spadework.errors import InputError
from spadework.evidence.schema import _check_keywords, load_schema

SCHEMA = {
    "type": "object",
    "properties": {"open": {"enum": ["yes", "no", "2020-01-01"]}, "n": {"type": ["integer", "null"]}},
}
YAML = "properties:\n  open: {enum: [yes, no, 2020-01-01]}\n  n:\n    type: [integer, null]\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("s.json", json.dumps(SCHEMA, indent="\t")), ("s.yaml", YAML)])
def test_files_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert load_schema(str(tmp_path / name)) == SCHEMA


def test_a_model_has_its_references_inlined():
    class Row(BaseModel):
        size: enum.Enum("Size", {"big": "big"})
        definitions: str

    schema = load_schema(Row)
    assert "$" not in json.dumps(schema)
    assert list(schema["properties"]) == ["size", "definitions"]
    assert schema["properties"]["size"]["enum"] == ["big"]


def test_every_standard_keyword_and_any_note_is_let_through():
    import jsonschema_specifications as specifications

    standard = {name for resource in specifications.REGISTRY.values() for name in resource.contents["properties"]}
    _check_keywords(dict.fromkeys([*standard, "note", "nullable", "x-types", "discriminator"], 1))
    assert len(standard) > 50

    class Row(BaseModel):
        sizes: Json[list[int]]

    assert "contentSchema" in load_schema(Row)["properties"]["sizes"]


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFS = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(30)} | {"d30": {}}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.json", "", "not valid JSON"),
        ("s.json", '{"properties": {"a": {}, "a": {}}}', "duplicate key"),
        ("s.json", "[" * 50_000, "nested too deeply"),
        ("s.json", " " * (limits.SCHEMA_BYTES + 1), "larger than"),
        ("s.json", json.dumps({"$defs": REFS, "properties": {"a": {"$ref": "#/$defs/d0"}}}), "larger than"),
        ("s.yaml", ALIASES, "larger than"),
        ("s.yaml", "", "object with properties"),
        ("s.yaml", "founded: integer", "object with properties"),
        ("s.yaml", "properties:\n  a: {}\n  a: {}", "line 3.*duplicate key"),
        ("s.yaml", "properties: {a: string}", "'a' must be a schema"),
        ("s.yaml", "properties: {a: {type: text}}", "'text' is not a type. They are string"),
        ("s.yaml", "properties: {a: {pattern: '('}}", "properties/a/pattern"),
        ("s.yaml", "properties: {a: {type: string, enum: [01, 02]}}", "check its quotes"),
        ("s.yaml", "properties:\n  a: {}\nb:\n  type: string", "'b' looks like a field.*indentation"),
        ("s.yaml", "properties:\n  a:\n    b: {type: string}", "'b' looks like a field"),
        ("s.yaml", "properties: {a: {descripton: Age}}", "did you mean 'description'"),
        ("s.yaml", "properties: {a: {Type: integer}}", "did you mean 'type'"),
        ("s.yaml", "properties: {a: {}}\nrequired: [b]", "'b' is required"),
        ("s.yaml", "properties: {a: {$ref: '#/$defs/b'}}", "points at nothing"),
        ("s.yaml", "properties: {a: {$ref: '#'}}", "refers to itself"),
        ("s.yaml", "properties: {a: {$ref: 'other.json'}}", "not followed"),
        ("s.yaml", "properties: {a: {$ref: 'https://schemas.example/a'}}", "not followed"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_schema_gets_one_line_naming_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause) as error:
        load_schema(tmp_path / name)
    assert "\n" not in str(error.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.json: No such file"):
        load_schema(tmp_path / "gone.json")
