"""A model that stays in memory."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _native, components
from ._call import run
from ._tables import is_a
from ._types import Column, File, Rows


class Model:
    """A model with its weights loaded: from `load`, or the `model` of a result.

    Threads may share one, a forked process may go on using it, and it can be pickled.

    Attributes:
        task: The task's name, with which the new columns begin.
        kind: `one`, `several`, `ordered`, `regression` or `spans`.
        classes: The classes' names.
    """

    def __init__(self, native: _native.Model, arguments: dict[str, Any]) -> None:
        self._native = native
        self._machine = {
            it: arguments.get(it) for it in ("device", "threads", "plugin")
        }
        self.task, self.kind, self.classes, self._backbones = native.describe()

    def predict(
        self,
        rows: Rows,
        *,
        text: Column | Sequence[Column] | None = None,
        pair: Column | None = None,
        language: Column | None = None,
        prefix: str | None = None,
        explain: bool = False,
        progress: bool | None = None,
    ) -> Any:
        """The rows with their new columns, as in `textassay.predict(rows, model).rows`.

        Here a lone string is a text, and never the name of a file. For a file, give a `Path`.
        A table may have no rows.
        """
        arguments = {**locals(), "model": self._native, "may_be_empty": True}
        rows = rows.rows if is_a(rows, "textassay", "Result") else rows
        arguments["rows"] = [rows] if isinstance(rows, str) else rows
        return run("predict", arguments)["rows"]

    def save(self, folder: File) -> None:
        """Saves it in a folder that is new, empty or an earlier model's."""
        run("save", {"model": self._native, "folder": folder})

    def __repr__(self) -> str:
        return f"<textassay.Model for {self.task}: {', '.join(self.classes)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch, "model")
            self.save(folder)
            files = {
                path.relative_to(folder).as_posix(): path.read_bytes()
                for path in folder.rglob("*")
                if path.is_file()
            }
        own = [it for it in components.registered() if it.name in self._backbones]
        return _unpickle, (files, self._machine, own)


def _unpickle(
    files: dict[str, bytes], machine: dict[str, Any], own: list[components.Component]
) -> Model:
    for component in own:
        components.register(component)
    # The model keeps its files open, so their names can go at once.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return Model(run("load", {"model": folder, **machine})["model"], machine)
