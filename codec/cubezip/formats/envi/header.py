"""The text of ENVI headers, and of the ESRI headers that share their file name ending."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cubezip.errors import InputError, LimitError
from cubezip.formats.options import MAX_HEADER_BYTES
from cubezip.formats.rawfile import RawFile

Value = TypeVar("Value")

# Only these end a line. `str.splitlines` would also cut at characters that turn up inside descriptions.
_LINE_END = re.compile(r"\r\n?|\n")
_ESRI_SIZE = re.compile(r"^[ \t]*(nrows|ncols)[ \t]+\d", re.IGNORECASE | re.MULTILINE)
_BRACE = re.compile("[{}]")
_WHOLE_NUMBER = re.compile(r"\+?([0-9]{1,18})(\.0*)?")


@dataclass(frozen=True)
class Header:
    path: Path
    fields: dict[str, list[str]]  # by lower-case key, every value that it is given, without braces
    esri: bool = False

    @classmethod
    def read(cls, path: Path) -> "Header":
        with RawFile.open(path) as file:
            if file.size > MAX_HEADER_BYTES:
                raise LimitError(f"{path}: a header of {file.size} bytes is past the limit of {MAX_HEADER_BYTES}")
            return cls.parse(file.peek(0, file.size), path)

    @classmethod
    def parse(cls, data: bytes, path: Path) -> "Header":
        lines = _LINE_END.split(data.decode("utf-8-sig", "surrogateescape"))
        esri = any(map(_ESRI_SIZE.match, lines))
        fields: dict[str, list[str]] = {}
        for key, value in _esri_fields(lines) if esri else _envi_fields(lines):
            fields.setdefault(key, []).append(value)
        if not fields or data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise InputError(f"{path} is not an ENVI or ESRI header: it has no keys, or is not UTF-8 or ASCII text")
        return cls(path, fields, esri)

    def text(self, *keys: str) -> str:
        """Optional text: the last value of the first of these keys that has one."""
        return next((self.fields[key][-1] for key in keys if key in self.fields), "")

    def setting(self, key: str, meaning: Callable[[str], Value], default: Value | None = None) -> Value:
        """A value that the layout depends on. `meaning` raises ValueError or KeyError for what it does not know."""
        texts = [re.split("[;#]", text)[0].strip().strip("\"'") for text in self.fields.get(key, ())]
        meanings = []
        for text in filter(None, texts):
            try:
                meanings.append(meaning(text.lower()))
            except (KeyError, ValueError):
                raise InputError(f"{self.path}: the value of '{key}' is not understood: {text[:60]!r}") from None
            if meanings[-1] != meanings[0]:
                raise InputError(f"{self.path}: '{key}' is given twice, as {texts[0][:60]!r} and as {text[:60]!r}")
        if meanings:
            return meanings[0]
        if default is None:
            raise InputError(f"{self.path}: '{key}' is missing")
        return default

    def numbers(self, *keys: str) -> list[float] | None:
        """An optional list of numbers, or None if anything else is in it."""
        text = re.sub(r"(?m)^[ \t]*;.*", "", self.text(*keys))
        try:
            return [float(item) for item in re.findall(r"[^,;\s]+", text)] or None
        except ValueError:
            return None


def whole_number(text: str) -> int:
    found = _WHOLE_NUMBER.fullmatch(text.strip())
    if not found:
        raise ValueError(text)
    return int(found[1])


def _key(text: str) -> str:
    return " ".join(text.lower().replace("_", " ").split()).removeprefix("envi ")


def _envi_fields(lines: list[str]) -> Iterator[tuple[str, str]]:
    # A line that starts with a semicolon is a comment, though a list's closing brace may have ended up on one.
    lines = [line if not line.startswith(";") or line.endswith("}") else "" for line in map(str.strip, lines)]
    closings, number = _closing_braces(lines), 0
    while number < len(lines):
        key, equals, value = lines[number].partition("=")
        if equals and not key.startswith((";", "#")):
            if not value and number + 1 < len(lines) and lines[number + 1].startswith("{"):
                number += 1
                value = lines[number]
            if value.lstrip().startswith("{"):
                value, number = _braced(lines, number, closings.get(number))
            yield _key(key), value.strip()
        number += 1


def _closing_braces(lines: list[str]) -> dict[int, tuple[int, int]]:
    """By line number, the line and the column of the brace that closes the first opening brace of that line."""
    closings = {}
    unclosed: list[int | None] = []
    for number, line in enumerate(lines):
        first = line.find("{")
        for brace in _BRACE.finditer(line):
            if brace[0] == "{":
                unclosed.append(number if brace.start() == first else None)
            elif unclosed and (opened := unclosed.pop()) is not None:
                closings[opened] = number, brace.start()
    return closings


def _braced(lines: list[str], first: int, closing: tuple[int, int] | None) -> tuple[str, int]:
    """A value in braces, and its last line. If its writer forgot to close it, it ends before the next key."""
    if closing is None:
        last = next((number for number in range(first + 1, len(lines)) if "=" in lines[number]), len(lines)) - 1
        closing = last, len(lines[last])
    last, column = closing
    return "\n".join([*lines[first:last], lines[last][:column]]).partition("{")[2], last


def _esri_fields(lines: list[str]) -> Iterator[tuple[str, str]]:
    wavelengths: list[str] | None = None
    for words in filter(None, map(str.split, lines)):
        key = words[0].lower()
        if key == "wavelengths":
            wavelengths = words[1:]
        elif wavelengths is None:
            yield key, "".join(words[1:2])
        elif key == "wavelengths_end":
            yield "wavelength", ",".join(wavelengths)
            wavelengths = None
        else:
            wavelengths += words
