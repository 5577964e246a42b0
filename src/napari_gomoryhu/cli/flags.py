"""Turn a settings model into flags, and flags back into settings."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from ..io.replay import flag, read_settings
from ..settings.base import BaseSettings, alternatives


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
    return model.of(**(stored | given))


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
