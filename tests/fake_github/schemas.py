"""Checks traffic against GitHub's published OpenAPI descriptions.

They are `generated/api.github.com.json` of two npm packages, which `make schemas` saves in
build/schemas. $REVIEWBOT_TEST_SCHEMAS names another folder.
"""

import functools
import json
import os
import re
from pathlib import Path

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match

_FILES = ("rest.json", "webhooks.json")
_COMBINERS = ("allOf", "anyOf", "oneOf")
_FORMATS = FormatChecker([])


@_FORMATS.checks("date-time")
def _is_timestamp(value):
    expression = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)"
    return not isinstance(value, str) or bool(re.fullmatch(expression, value))


def _folder():
    default = Path(__file__).resolve().parents[2] / "build/schemas"
    return Path(os.environ.get("REVIEWBOT_TEST_SCHEMAS") or default)


def missing():
    """A sentence with the remedy if a file is absent, or else an empty one."""
    if all((_folder() / name).is_file() for name in _FILES):
        return ""
    return (
        "needs GitHub's schemas, to which all the fake's traffic is held: `make schemas`, with npm"
    )


class Validation:
    def __init__(self, is_wanted):
        self.is_on = is_wanted and not missing()
        self.violations, self._checked = [], set()
        self._rest, self._webhooks = (_folder() / name for name in _FILES)

    def request(self, operation, request):
        if self.is_on and operation:
            rest = _description(self._rest)
            self._check(f"query of {operation}", rest.query(operation), request.query, _typed)
            self._check(f"body of {operation}", rest.body(operation), request.body)

    def reply(self, operation, response):
        if self.is_on and operation:
            validator = _description(self._rest).reply(operation, response.status)
            self._check(f"reply {response.status} to {operation}", validator, response.body)

    def webhook(self, event, payload):
        if self.is_on:
            name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
            self._check(f"webhook {name}", _description(self._webhooks).webhook(name), payload)

    def conclude(self):
        if self.violations:
            found = "\n".join(dict.fromkeys(self.violations))
            raise AssertionError(f"GitHub's schemas were violated:\n{found}")

    def _check(self, what, validator, value, prepare=lambda value, schema: value):
        if (case := (what, repr(value))) in self._checked:  # as most replies have been
            return
        self._checked.add(case)
        if validator is None:
            self.violations.append(f"{what} is not in the schema")
        elif error := best_match(validator.iter_errors(prepare(value, validator.schema))):
            said = error.message
            said = said if len(said) < 300 else f"{said[:150]} ... {said[-150:]}"
            self.violations.append(f"{what}, at {error.json_path}: {said}")


def _typed(query, schema):
    """A query holds only text, so numbers are read where the schema wants them."""
    numbers = {name for name, each in schema["properties"].items() if each.get("type") == "integer"}
    return {
        name: int(text) if name in numbers and text.isdecimal() else text
        for name, text in query.items()
    }


def _validator(schema):
    return Draft202012Validator(schema, format_checker=_FORMATS)


@functools.cache
def _description(file):
    return _Description(json.loads(file.read_bytes()))


class _Description:
    """Makes each validator on first use."""

    def __init__(self, document):
        self._document = document
        self._operations = {
            f"{verb.upper()} {re.sub('{.*?}', '{}', path)}": operation
            for path, verbs in document.get("paths", {}).items()
            for verb, operation in verbs.items()
        }
        for name in ("query", "body", "reply", "webhook", "_referred"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def query(self, operation):
        parameters = map(self._resolved, self._operations[operation].get("parameters", []))
        named = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
        return _validator(self._plain({"properties": named}, closed=True))

    def body(self, operation):
        if (body := self._operations[operation].get("requestBody")) is None:
            return _validator({"enum": [None, {}]})
        schema = self._plain(self._json(body), closed=True)
        return _validator(schema if body.get("required") else _or_null(schema))

    def reply(self, operation, status):
        if (reply := self._operations[operation]["responses"].get(str(status))) is None:
            return None
        return _validator(self._plain(self._json(reply)))

    def webhook(self, name):
        if (webhook := self._document["webhooks"].get(name)) is None:
            return None
        return _validator(self._plain(self._json(webhook["post"]["requestBody"])))

    def _json(self, message):
        content = self._resolved(message).get("content")
        return content["application/json"]["schema"] if content else {"type": "null"}

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        return functools.reduce(dict.get, node["$ref"].split("/")[1:], self._document)

    def _referred(self, reference, closed):
        return self._plain(self._resolved({"$ref": reference}), closed)

    def _plain(self, schema, closed=False):
        """As JSON Schema, without references or OpenAPI 3.0's `nullable`.

        `closed` forbids unknown keys: GitHub ignores them, which would hide a misspelt one.
        """
        if "$ref" in schema:
            return self._referred(schema["$ref"], closed)
        plain = dict(schema)
        if "properties" in schema:
            properties = schema["properties"].items()
            plain["properties"] = {name: self._plain(each, closed) for name, each in properties}
            if closed:
                plain.setdefault("additionalProperties", False)
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                plain[key] = self._plain(schema[key], closed)
        for key in schema.keys() & _COMBINERS:
            plain[key] = [self._plain(each) for each in schema[key]]
        return _or_null(plain) if schema.get("nullable") else plain


def _or_null(schema):
    return {"if": {"type": "null"}, "else": schema}
