"""Reading a TOML file into its struct, with mistakes told in the file's own terms."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from gate.errors import RulesError, hint

File = TypeVar("File")

_TERMS = {
    "str": "text",
    "array": "list",
    "object": "table",
    "int": "whole number",
    "float": "number",
}


def read_toml(path: Path, shape: type[File]) -> File:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"), parse_float=Decimal)
        return msgspec.convert(table, shape)
    except OSError as error:
        raise RulesError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RulesError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except msgspec.ValidationError as error:
        raise RulesError(f"{path}: {_in_toml_terms(str(error), shape)}") from None
    except (ValueError, RecursionError) as error:
        raise RulesError(f"{path}: not valid TOML: {error}") from None


def _in_toml_terms(message: str, shape: type) -> str:
    problem, _, where = message.partition(" - at `$.")
    where = where.rstrip("`")
    names = re.sub(r"\[.*?\]", "", where).split(".") if where else []
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        known = (field.name for field in _type_at(shape, names).fields)
        problem = f'there is no setting "{unknown[1]}"{hint(unknown[1], known)}'
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        problem = f'add the setting {missing[1]} = "..."'
    elif choice := re.fullmatch(r"Invalid enum value '(.*)'", problem):
        choices = " or ".join(f'"{each}"' for each in _type_at(shape, names).values)
        problem = f'"{choice[1]}" is not a {names[-1]}; use {choices}'
    else:
        problem = re.sub(
            r"\w+", lambda word: _TERMS.get(word[0], word[0]), problem.replace(" | null", "")
        )
    where = re.sub(r"(\w+)\[(\d+)\]\.?", lambda at: f"[[{at[1]}]] number {int(at[2]) + 1} ", where)
    return f"{where.strip()}: {problem}" if where else problem


def _type_at(shape: type, names: list[str]) -> Any:
    """Past lists, tables of tables and the option of none."""
    found: Any = inspect.type_info(shape)
    for name in names:
        found = next(field.type for field in found.fields if field.name == name)
        while not isinstance(found, inspect.StructType | inspect.LiteralType):
            found = (
                getattr(found, "item_type", None)
                or getattr(found, "value_type", None)
                or found.types[0]
            )
    return found
