"""JSON schemas for tools and answers, in the subset that the API enforces."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Shape(BaseModel):
    """Its docstring and field descriptions are read by the model. Every field is required."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


def schema_of(shape: type[Shape]) -> dict[str, Any]:
    """Not the SDK's `transform_schema`, so that a replayed review need not import the SDK."""
    schema = shape.model_json_schema()
    for each in (schema, *schema.get("$defs", {}).values()):
        each.pop("title", None)
        for field in each["properties"].values():
            field.pop("title", None)
            if "$ref" in field:  # nothing may stand beside a reference
                field.pop("description", None)
    return schema
