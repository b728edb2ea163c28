"""Labels are names to the library. Here those that were numbers or booleans become such again."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ._tables import Additions, added_in


def with_typed_labels(
    rows: Any, job: str, given: Mapping[str, Any], parts: Mapping[str, Any]
) -> Any:
    """A job's rows or additions, with labels that can be compared with the user's own."""
    rows = Additions(*rows) if isinstance(rows, tuple) else rows
    if job == "clean" and isinstance(rows, Additions) and given["label"] is not None:
        column = f"{given['prefix'] or 'clean'}_suggested_label"
        return retyped(rows, column, type_of(given["rows"][0], str(given["label"])))
    if job not in ("score", "predict") or parts["model"] is None:
        return rows
    task, kind, classes, _ = parts["model"].describe()
    if kind not in ("one", "ordered"):
        return rows
    to = "bool" if set(classes) == {"false", "true"} else None
    if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in classes):
        to = "int64"
    start = f"{given['prefix']}_" if given["prefix"] else ""
    aspects = [start + it["aspect"] for it in parts["summary"].get("aspects", [])]
    for prefix in aspects or [given["prefix"] or task]:
        rows = retyped(rows, f"{prefix}_label", to)
    return rows


def type_of(table: Any, column: str) -> str | None:
    """That of an Arrow table's column, if it holds numbers or booleans."""
    import pyarrow as pa

    if table.column_names.count(column) != 1:
        return None
    own = table[column].type
    own = own.value_type if pa.types.is_dictionary(own) else own
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    return str(own) if any(is_kind(own) for is_kind in kinds) else None


def retyped(rows: Any, column: str, to: str | None) -> Any:
    if rows is None or to is None:
        return rows
    if not isinstance(rows, Additions):
        for row in rows:
            row[column] = row[column] and json.loads(row[column])
        return rows
    import pyarrow as pa

    added = added_in(rows)
    try:
        cells = added[column].cast(to)
    except pa.ArrowInvalid:
        # The numbers of a `ClassLabel` are read by their names.
        return rows
    return rows._replace(
        cells=added.set_column(added.column_names.index(column), column, cells)
    )
