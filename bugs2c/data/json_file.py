"""JSON: an object of numbers and nested lists with null for NA, or a list of records."""

import json
from typing import Any

from bugs2c.data.objects import read_mapping
from bugs2c.data.values import Reading
from bugs2c.errors import Source, Span, mistake


def read_json(source: Source) -> Reading:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found:
                raise mistake(f"{name} is given twice in {source.name}")
            found[name] = value
        return found

    try:
        content = json.loads(source.text, object_pairs_hook=without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise mistake(f"this is not JSON: {error.msg.lower()}", Span(source, error.pos, error.pos + 1)) from None
    except RecursionError:
        raise mistake(f"the brackets in {source.name} are nested too deeply") from None
    if isinstance(content, list) and all(isinstance(record, dict) for record in content):
        names = dict.fromkeys(name for record in content for name in record)
        content = {name: [record.get(name) for record in content] for name in names}
    if not isinstance(content, dict):
        raise mistake(f"the values in {source.name} have no names", help='write {"N": 3, "x": [1, null, 3]}')
    return read_mapping(content, source.name)
