"""Turn a settings model into flags, and flags back into settings."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from contextlib import suppress
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from ..io.replay import flag, read_settings
from ..settings.base import BaseSettings, alternatives
from ..settings.filters import Filters
from ..settings.segment import Settings

_LEVELS = {"k", "height", "stop"}


def add_settings(parser: ArgumentParser, model: type[BaseSettings]) -> None:
    group = parser.add_argument_group("settings", "Those without a default are estimated.")
    group.add_argument(
        "--settings", metavar="TOML", help="Start from a file of settings. Flags override it."
    )
    for name, field in model.model_fields.items():
        text = field.description or ""
        if field.default is not None and field.default is not False:
            text += f" Default: {field.default}."
        keywords = _parsing(field.annotation)
        group.add_argument(flag(name), default=SUPPRESS, help=text.replace("%", "%%"), **keywords)


def chosen_settings(options: Namespace, method: str, model: type[BaseSettings]) -> BaseSettings:
    stored = read_settings(options.settings, method) if options.settings else {}
    given = {name: value for name, value in vars(options).items() if name in model.model_fields}
    if given.keys() & _LEVELS:  # one way to choose the level replaces the others
        stored = {name: value for name, value in stored.items() if name not in _LEVELS}
    if "preset" in given:  # the file may hold the estimates of another preset
        uses = Settings.of(preset=given["preset"]).uses
        stored = {name: value for name, value in stored.items() if uses(name)}
    return model.of(**(stored | given))


def add_filters(parser: ArgumentParser) -> None:
    text = "Leave regions out of the labels and the tables. Limits add to those of --settings."
    add = parser.add_argument_group("filters", text).add_argument
    text = Filters.model_fields["exclude_border"].description or ""
    add("--exclude-border", action=BooleanOptionalAction, help=text)
    for name, word in ("minimum", "least"), ("maximum", "most"):
        text = f"Keep regions with at {word} this in a column of the table; may be repeated."
        add(flag(name), type=_limit, action="append", default=[], metavar="COLUMN=X", help=text)
    add("--filter-unit", metavar="UNIT", help=Filters.model_fields["unit"].description)


def chosen_filters(options: Namespace) -> Filters:
    stored = Filters.of(**read_settings(options.settings, "filters") if options.settings else {})
    border = options.exclude_border
    return Filters.of(
        exclude_border=stored.exclude_border if border is None else border,
        minimum=stored.minimum | dict(options.minimum),
        maximum=stored.maximum | dict(options.maximum),
        unit=options.filter_unit or stored.unit,
    )


def _limit(text: str) -> tuple[str, float]:
    column, _, value = text.rpartition("=")
    with suppress(ValueError):
        if column:
            return column, float(value)
    raise ArgumentTypeError(f"must be a column and a number, such as size=20, not {text!r}")


def _parsing(annotation: Any) -> dict[str, Any]:
    annotation, *others = (kind for kind in alternatives(annotation) if kind is not NoneType)
    if others:
        return {"metavar": "VALUE"}
    if get_origin(annotation) is Literal:
        return {"choices": get_args(annotation), "type": type(get_args(annotation)[0])}
    if get_origin(annotation) is tuple:
        return _parsing(get_args(annotation)[0]) | {"nargs": "+"}
    if annotation is bool:
        return {"action": BooleanOptionalAction}
    return {"type": annotation, "metavar": {int: "N", float: "X"}.get(annotation, "TEXT")}
