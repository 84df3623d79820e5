import json

import jsonschema
import pytest

from spadework.evidence.fields import FieldSet, FieldValue, InvalidReply, citations_for
from spadework.evidence.schema import load_schema
from tests.evidence.pages import MILL, SOURCES

INTEGER, STRING, DATE = {"type": "integer"}, {"type": "string"}, {"type": "string", "format": "date"}
PLACE = {"type": "object", "properties": {"town": STRING, "zip": STRING}, "required": ["town"]}
FOUNDED, REVENUE, REBUILT = "founded in 1869 in Port Ellen", "reached $1.2 million", "rebuilt on 4 March 1901"


def field_set(**fields):
    return FieldSet(load_schema({"properties": fields}))


def read(schema, value, quote, sources=None, **entry):
    reply = json.dumps({"x": {"quote": quote, "value": value, **entry}})
    return field_set(x=schema).read(reply, sources or {1: MILL})["x"]


@pytest.mark.parametrize(
    ("schema", "value", "quote", "verified"),
    [
        (INTEGER, 1869, FOUNDED, True),
        (INTEGER, 1901, FOUNDED, False),
        (INTEGER, 1000, "employs 1,000 workers", True),
        (INTEGER, 1, "employs 1,000 workers", False),
        (INTEGER, 4, "Four ponds", True),
        (INTEGER, 77, "grinds barley", False),
        (INTEGER, 1_200_000, REVENUE, True),
        ({"type": "number"}, 1.2, REVENUE, False),
        ({"type": "number", "description": "In millions"}, 1.2, REVENUE, True),
        (DATE, "1901-03-04", REBUILT, True),
        (DATE, "1901-04-03", REBUILT, False),
        (DATE, "1869-01-01", FOUNDED, False),
        (STRING, "Port Ellen", FOUNDED, True),
        (STRING, "Port Askaig", FOUNDED, False),
        (STRING, "1870", FOUNDED, False),
        (STRING, "https://tickets.example/mill", "Tickets are sold", True),
        (STRING, "https://made.example", "Tickets are sold", False),
        (STRING, "Old works that have long made flour for a small town", FOUNDED, True),
        ({"type": "boolean"}, False, FOUNDED, True),
        ({"enum": ["Victorian", "Modern"]}, "Victorian", FOUNDED, True),
        ({"type": "array", "items": STRING}, ["Port Ellen", "Iron Bridge"], FOUNDED, True),
        ({"type": "array", "items": STRING}, ["Port Ellen", "Dunmore"], FOUNDED, False),
    ],
)
def test_a_value_must_agree_with_its_quote(schema, value, quote, verified):
    assert read(schema, value, quote) == FieldValue(value, quote, 1, verified)


def test_the_quote_is_the_sources_own_text():
    assert read(INTEGER, 1869, "“Founded  in 1869.”").quote == "founded in 1869"


@pytest.mark.parametrize(
    ("value", "quote"), [(False, None), (True, " "), (True, "N/A"), (None, FOUNDED), ("null", FOUNDED)]
)
def test_a_guess_is_null(value, quote):
    assert read({"type": "boolean"}, value, quote) == FieldValue(None, None, None, False)


@pytest.mark.parametrize(
    ("cited", "expected"),
    [
        (1, (FOUNDED, 1, True)),
        ("[1]", (FOUNDED, 1, True)),
        (None, (FOUNDED, 1, True)),
        (2, (None, 2, False)),
        (9, (None, None, False)),
    ],
)
def test_the_quote_must_be_in_the_cited_source(cited, expected):
    field = read(INTEGER, 1869, FOUNDED, SOURCES, source=cited)
    assert field == FieldValue(1869, *expected)
    citations = [(each.id, each.field, each.quote) for each in citations_for({"x": field}, SOURCES)]
    assert citations == [(1, "x", FOUNDED)] * field.verified


@pytest.mark.parametrize(
    "wrapper",
    ["```json\n%s\n```", 'Use {braces} and {"a": 1}: %s Done.', '<think>{"x": 1}</think>%s', '{"fields": %s}'],
)
def test_the_json_is_found_among_prose(wrapper):
    reply = wrapper % json.dumps({"x": {"quote": FOUNDED, "value": 1869}})
    assert field_set(x=INTEGER).read(reply, SOURCES)["x"].verified


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("I cannot.", "keys x, y"),
        ('{"x": {"quote": "foun', "complete"),
        ('{"x": ' * 3000, "complete"),
        ('{"x": null}', '"y" is missing'),
        ('{"x": 5, "y": null}', '"x" must be an object'),
        ('{"x": {"quote": "q", "value": true}, "y": null}', "integer"),
        ('{"x": {"quote": "q", "value": 5}, "y": {"quote": "q", "value": "May"}}', 'minimum.*"y".*date'),
    ],
    ids=lambda value: value[:30],
)
def test_an_invalid_reply_says_what_to_repair(reply, message):
    with pytest.raises(InvalidReply, match=message):
        field_set(x=INTEGER | {"minimum": 1000}, y=DATE).read(reply, SOURCES)


def test_a_reply_in_the_strict_shape_is_read():
    fields = field_set(
        place=PLACE, year={"type": ["integer", "null"], "minimum": 1000, "default": 1000}, kind={"enum": ["a"]}
    )
    schema = fields.reply_schema(with_source=True)
    values = {"place": {"town": "Port Ellen", "zip": None}, "year": 1869, "kind": None}
    reply = {name: {"quote": FOUNDED, "source": 1, "value": value} for name, value in values.items()}
    jsonschema.validate(reply, schema)
    assert fields.strict
    assert '"minimum"' not in json.dumps(schema) and '"default"' not in json.dumps(schema)
    assert fields.read(json.dumps(reply), SOURCES)["place"] == FieldValue({"town": "Port Ellen"}, FOUNDED, 1, True)


@pytest.mark.parametrize("field", [{}, {"type": "object"}, {"type": "array"}, {"type": "array", "items": {}}])
def test_an_open_field_is_not_strict(field):
    assert not field_set(x=field).strict


@pytest.mark.parametrize("count", [5, 6, 16, 17])
def test_a_strict_schema_keeps_to_sixteen_unions(count):
    fields = field_set(**{f"f{n}": INTEGER for n in range(count)})
    assert fields.strict == (json.dumps(fields.reply_schema(with_source=True)).count("anyOf") <= 16) == (count <= 16)


def test_queries_and_prompt_name_each_field():
    fields = field_set(year_founded=INTEGER | {"description": "When it began"}, isOpen={"enum": ["y"]})
    assert fields.queries() == ["year founded When it began", "is Open"]
    assert '- year_founded: integer. When it began\n- isOpen: one of "y"' in fields.describe(with_source=False)
    assert '"source"' in fields.describe(with_source=True)
    assert '"source"' not in fields.describe(with_source=False)
