"""The one way into the native module."""

import atexit
import json
import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from . import _native, components
from ._labels import with_typed_labels
from ._progress import Progress
from ._tables import Additions, Table, table_of
from .errors import TextassayWarning, UsageError

_native.initialise(_native.__file__)
atexit.register(_native.stop_jobs)


def plain(value: Any) -> Any:
    """What JSON lacks: paths, and NumPy's numbers and arrays."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return os.fspath(value)


def run(job: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a job's result. `arguments` are as the caller gave them, but for any other tables."""
    given = {name.rstrip("_"): value for name, value in arguments.items()}
    table = Table([])
    if "rows" in given:
        is_written = given.get("output") is not None
        table = table_of(given["rows"], label=given.get("label"), with_index=is_written)
    for name in ("name", "with", "augment", "backbone"):
        given[name] = components.names_of(given.get(name))
    given.update(rows=table.pieces, is_table=table.rebuild is not None)
    if given.get("may_be_empty"):
        given["columns_if_empty"] = table.columns_if_empty()
    given["components"] = components.registered()
    if isinstance(given.get("set"), Mapping):
        try:
            given["set_json"] = json.dumps(dict(given["set"]), default=plain)
        except TypeError as error:
            fault = "`set=` takes numbers, strings, booleans and lists"
            raise UsageError(fault) from error

    progress = Progress(given.get("progress"))
    try:
        parts = _native.run(job, given, progress)
    finally:
        progress.close()
    for name in ("rows", "removed"):
        rows = with_typed_labels(parts[name], job, given, parts)
        if isinstance(rows, Additions):
            rows = table.rebuild(rows) if table.rebuild else []
        parts[name] = rows
    for warning in parts["summary"].get("warnings", []):
        warnings.warn(warning, TextassayWarning, stacklevel=depth_of_caller())
    return parts


def depth_of_caller() -> int:
    """The `stacklevel` at which this function's caller finds the first frame outside the package."""
    frame: Any = sys._getframe(1)
    depth = 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    return depth
