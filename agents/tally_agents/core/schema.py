"""Validation of settings and stored documents, with errors that name the key and the nearest valid choice."""

import re
import reprlib
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from tally_agents.errors import TallyError, suggest

TRUTH_VALUES = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def _whole(value: Any) -> Any:
    """Accept `1e6`, `2.5e6` and `1_000_000` where an int is due."""
    if isinstance(value, bool):
        raise ValueError(f"should be a whole number, not {value}")
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", value.strip()):
        raise ValueError(
            f"{value} is ambiguous: for thousands write {re.sub(r'[.,]', '_', value)}, or else drop the decimals"
        )
    try:
        number = Decimal(value) if isinstance(value, str) else None
    except InvalidOperation:
        return value
    if number is not None and number.is_finite() and number.adjusted() < 30 and number == number.to_integral():
        return int(number)
    return value


class Unquoted(str):
    """Text that a YAML file gave without quotes, so that it may stand for a number or a truth value."""


def typed(value: Any, kind: type = Unquoted) -> Any:
    """Settings that have no schema, with text of this kind turned into the number or truth value that it spells."""
    if isinstance(value, dict):
        return {key: typed(entry, kind) for key, entry in value.items()}
    if isinstance(value, list):
        return [typed(entry, kind) for entry in value]
    if not isinstance(value, str) or not isinstance(value, kind):
        return value
    if re.fullmatch(r"[-+]?\d+(_\d+)*", value):
        return int(value)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", value):
        return float(value)
    return TRUTH_VALUES.get(value.lower(), str(value))


Whole = Annotated[int, BeforeValidator(_whole)]
Version = Annotated[
    Literal[1], BeforeValidator(lambda value: 1 if value in ("1", "1.0") else value)
]  # of a stored format


class Model(BaseModel):
    """Settings in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                paths = cls._key_paths()
                misplaced = [path for path in paths if path.endswith(f".{key}")]
                own = [path for path in misplaced if path.startswith(f"{data.get('algorithm')}.")]
                advice = f"did you mean {(own or misplaced)[0]!r}?" if misplaced else suggest(key, paths)
                raise ValueError(f"unknown key {reprlib.repr(key)}; {advice}")
        if isinstance(data, dict):  # a section with nothing under it takes its defaults
            return {key: value for key, value in data.items() if value is not None or not cls._is_section(key)}
        return data

    @classmethod
    def _is_section(cls, key: str) -> bool:
        default = cls.model_fields[key].default
        return isinstance(default, BaseModel) or default == {}

    @classmethod
    def _key_paths(cls) -> list[str]:
        """This model's keys and its sections' keys, since a key may be spelt well and placed badly."""
        paths = list(cls.model_fields)
        for name, field in cls.model_fields.items():
            for kind in (field.annotation, *get_args(field.annotation)):
                paths += [f"{name}.{key}" for key in getattr(kind, "model_fields", ())]
        return paths


M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], data: Any, source: object = None) -> M:
    """`data` as a model, or a TallyError that describes its first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        given = reprlib.repr(fault["input"])
        if fault["loc"][-1:] == ("version",) and fault["type"] == "literal_error":
            message = f"this release reads {fault['ctx']['expected']}, not {given}; try a newer tally-env"
        elif fault["type"] == "literal_error":
            choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
            message = f"{given} is not a choice; {suggest(fault['input'], choices)}"
        elif fault["type"] == "model_type":
            message = f"should hold keys and values, not {given}"
        elif fault["type"] not in ("value_error", "missing"):
            message = f"{message.split(', unable')[0]}, not {given}"
        parts = (source, ".".join(map(str, fault["loc"])), message)
        raise TallyError(": ".join(str(part) for part in parts if part)) from None
