"""Rows to screen, and a model that reads them."""

import csv
import json
import re
from pathlib import Path

import spadework

SCHEMA = {"type": "object", "properties": {"number": {"type": "integer"}, "listed": {"type": "boolean"}}}
SCREEN = [
    "screen",
    "in.csv",
    "--instruction",
    "Read it.",
    "--schema",
    "schema.json",
    "--text-column",
    "text",
    "--out",
    "out.csv",
]


def text(number):
    return f"Firm {number} has registry number {number}."


def firms(numbers):
    return [{"id": f"{number:05}", "text": text(number)} for number in numbers]


def number_in(prompt):
    return int(re.search(r"registry number (\d+)", prompt.text)[1])


def read_firm(prompt):
    found = re.search(r"registry number (\d+)", prompt.text)
    return json.dumps({"number": found and {"value": int(found[1]), "quote": found[0]}, "listed": None})


def screen(rows, **options):
    return spadework.screen(rows, **{"instruction": "Read it.", "schema": SCHEMA, "text_column": "text"} | options)


def column(result, name):
    return result.table[name].to_pylist()


def write_input(rows):
    Path("schema.json").write_text(json.dumps(SCHEMA))
    with Path("in.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def read_output(name="out.csv"):
    csv.field_size_limit(10**7)
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
