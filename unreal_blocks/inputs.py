"""Reading users' TOML files into typed records, with errors that name the file and the key."""

import difflib
import re
import sys
from pathlib import Path
from typing import Any, TypeVar

import msgspec

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_FILE_BYTES = 10_000_000

Record = TypeVar("Record", bound=msgspec.Struct)


class InputError(ValueError):
    """Something that the user gave us is wrong. The message names the cause and the remedy."""


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of 10 MB. Split it or shorten it.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path, newest_format: int) -> dict[str, Any]:
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML. {error}") from None
    if isinstance(table.get("format"), int) and table["format"] > newest_format:
        raise InputError(
            f"{path}: format: {table['format']} is newer than this version reads "
            f"({newest_format}). Upgrade tracking-drone."
        )
    return table


def parse_value(text: str) -> Any:
    """A TOML value. A bare word, which TOML would want in quotes, is a string."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def as_plain(value: Any) -> Any:
    """A path or one of NumPy's values, as a file would hold it."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def convert(table: dict[str, Any], kind: type[Record], source: object) -> Record:
    """Check `table` against `kind`. `source` says where it came from, for the error."""
    table = _fold_case(table, msgspec.inspect.type_info(kind))
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: {_explain(str(error), table, kind)}") from None


def _fold_case(value: Any, kind: Any) -> Any:
    """Put choices from a fixed list, such as "Box", in lower case."""
    if isinstance(kind, msgspec.inspect.LiteralType) and isinstance(value, str):
        return value.lower()
    if isinstance(kind, msgspec.inspect.StructType) and isinstance(value, dict):
        known = (field for field in kind.fields if field.encode_name in value)
        return value | {f.encode_name: _fold_case(value[f.encode_name], f.type) for f in known}
    if isinstance(kind, msgspec.inspect.VarTupleType) and isinstance(value, list | tuple):
        return [_fold_case(item, kind.item_type) for item in value]
    return value


def _explain(message: str, table: dict[str, Any], kind: type) -> str:
    """Turn msgspec's "problem - at `$.key`" into "key: problem", with what would be right."""
    problem, _, location = message.partition(" - at `$.")
    key = location.rstrip("`")
    if "[...]" in key:  # msgspec does not tell which entry of a table it means.
        return f"{key}: {problem}"
    value: Any = table
    expected: Any = msgspec.inspect.type_info(kind)
    for part in re.findall(r"\w+", key):
        value = value[int(part) if part.isdigit() else part]
        expected = _child(expected, part, value)

    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = [field.encode_name for field in expected.fields]
        close = difflib.get_close_matches(unknown[1].lower(), known, n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(known)}."
        return f"{key}{'.' if key else ''}{unknown[1]}: unknown key. {remedy}"
    if isinstance(expected, msgspec.inspect.LiteralType):
        problem = f"Expected one of {', '.join(map(str, expected.values))}"
    if description := (getattr(expected, "extra_json_schema", None) or {}).get("description"):
        problem = "Not valid" if "regex" in problem else problem
    if isinstance(value, int | float | str):
        problem += f", found {value!r:.60}"
    if description:
        problem += f". Give {description}."
    return f"{key}: {problem}" if key else problem


def _child(parent: Any, part: str, value: Any) -> Any:
    """The type of a record's field or of a sequence's item, which has this value."""
    parent = parent.type if isinstance(parent, msgspec.inspect.Metadata) else parent
    if isinstance(parent, msgspec.inspect.TupleType):
        return parent.item_types[int(part)]
    if isinstance(parent, msgspec.inspect.StructType):
        kind = next(field.type for field in parent.fields if field.encode_name == part)
        if not isinstance(kind, msgspec.inspect.UnionType):
            return kind
        lists = [it for it in kind.types if hasattr(it, "item_type") and isinstance(value, list)]
        return (lists or kind.types)[0]
    return getattr(parent, "item_type", None)
