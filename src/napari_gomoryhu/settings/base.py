"""What the settings of all methods share."""

from types import UnionType
from typing import Any, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class BaseSettings(BaseModel):
    """Frozen, validated settings. `None` means "estimate it"."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        ser_json_inf_nan="strings",
        defer_build=True,
    )

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Validate `values`, with a one-line error that names the setting at fault."""
        try:
            return cls(**values)
        except ValidationError as error:
            faults = [
                f"{'.'.join(map(str, fault['loc'])) or 'settings'}: {fault['msg']}"
                for fault in error.errors()
            ]
            raise ValueError("Invalid setting. " + "; ".join(faults)) from None

    def filled(self, **estimates: Any) -> Self:
        """Return a copy in which each setting that is still `None` takes its estimate."""
        missing = {name: value for name, value in estimates.items() if getattr(self, name) is None}
        return self.of(**(dict(self) | missing))


class MethodSettings(BaseSettings):
    """The settings of a method that labels images."""

    slicewise: bool = Field(
        False,
        title="Slice by slice",
        description="Treat each slice of a stack as an image of its own, not as part of a volume.",
    )


def alternatives(annotation: Any) -> list[Any]:
    """List the types that a setting may have, for the flags and forms that are made from it."""
    is_union = get_origin(annotation) in (Union, UnionType)
    return list(get_args(annotation)) if is_union else [annotation]
