"""The lines of a text file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from spadework.errors import InputError

_ADVICE = "save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"


@dataclass
class TextFile:
    path: Path
    encoding: str | None

    def __iter__(self) -> Iterator[str]:
        """Lines with their endings."""
        encoding = self.encoding or "UTF-8"
        number = 0
        try:
            with self.path.open(encoding=encoding, newline="") as file:
                for number, line in enumerate(file, 1):
                    if number == 1:
                        if "\0" in line:
                            raise InputError(f"line 1 is not {encoding} text: {_ADVICE}")
                        line = line.removeprefix("\ufeff")
                        if line.startswith("```"):
                            raise InputError("line 1 opens a Markdown code block: delete the lines with ```")
                    yield line
        except LookupError as error:
            raise InputError(f"--encoding {encoding!r} is not a known encoding; try cp1252 or utf-16") from error
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # Decoding runs a block ahead of the lines.
                number += error.object[: error.start].count(b"\n")
            raise InputError(f"line {number + 1} is not {encoding} text: {_ADVICE}") from error
