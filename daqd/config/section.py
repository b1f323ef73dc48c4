"""What every section of the settings shares."""

from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from daqd.names import checked_name

Name: TypeAlias = Annotated[str, AfterValidator(checked_name)]


class Section(BaseModel):
    """Unknown keys are errors. A field's docstring is its entry in the reference of settings."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, written: Any) -> Any:
        """YAML reads a heading whose lines are all commented out as null."""
        return {} if written is None else written


def one_or_many(value: Any) -> Any:
    """Lets a setting that is a list be written as its only item."""
    return [value] if isinstance(value, int | float | str) else value
