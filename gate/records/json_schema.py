"""JSON that must fit a JSON Schema."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from gate.feel.comparison import identity
from gate.feel.values import Value
from gate.records.faults import Fault, UnusableSchema
from gate.records.json import JsonCodec
from gate.records.shapes import Shape


class _UniqueItems:
    """The library's own takes quadratic time on long decimals."""

    def __init__(self, _: object, is_wanted: bool, __: object) -> None:
        self._is_wanted = is_wanted

    def validate(self, items: Value) -> None:
        if self._is_wanted and type(items) is list and len({*map(identity, items)}) < len(items):
            raise ValueError("an item is there twice")


class JsonSchemaCodec(JsonCodec):
    def __init__(self, text: str, references: Mapping[str, str], _: Shape) -> None:
        super().__init__(None)  # The schema speaks of the whole value.

        def referenced(address: str) -> Any:
            """Only from the registry. An address in a schema is never opened."""
            names = (name for name in references if unquote(address).endswith(name.lstrip("./")))
            return json.loads(references[max(names, key=len)], parse_float=Decimal)

        try:
            schema = json.loads(text, parse_float=Decimal)
            if isinstance(schema, dict):  # The registry's own default.
                schema.setdefault("$schema", "http://json-schema.org/draft-07/schema#")
            validator = jsonschema_rs.validator_for(
                schema,
                validate_formats=False,
                retriever=referenced,
                keywords={"uniqueItems": _UniqueItems},
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise UnusableSchema(str(error).partition("\n")[0]) from None
        self._fits = validator.is_valid

    def decode(self, value: bytes, start: int = 0) -> Value:
        decoded = JsonCodec.decode(self, value, start)
        try:
            return (
                decoded if type(decoded) is Fault or self._fits(decoded) else Fault.SCHEMA_MISMATCH
            )
        except ValueError:
            return Fault.TOO_DEEP
