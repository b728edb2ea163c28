"""The jobs that make, run and check models."""

import tempfile
from collections.abc import Sequence
from typing import Literal

from ._call import run
from ._model import Model
from ._result import Result, result_of
from ._types import (
    Augmenters,
    Classes,
    Column,
    Component,
    Device,
    File,
    Format,
    Kind,
    Names,
    Precision,
    Rows,
    Settings,
)


def score(
    rows: Rows,
    *,
    text: Column | Sequence[Column] | None = None,
    pair: Column | None = None,
    language: Column | None = None,
    task: File | None = None,
    classes: Classes | None = None,
    kind: Kind | None = None,
    other: str | None = None,
    aspects: Names | None = None,
    reference: Rows = None,
    calibrate: Rows = None,
    label: Column | None = None,
    teacher: Model | Result | File | None = None,
    endpoint: str | None = None,
    budget: int | None = None,
    recipe: File | None = None,
    backbone: Component | None = None,
    augment: Augmenters | None = None,
    loss: str | None = None,
    seed: int | None = None,
    set: Settings | None = None,
    explain: bool = False,
    prefix: str | None = None,
    output: File | None = None,
    run: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    precision: Precision | None = None,
    device: Device | None = None,
    threads: int | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Adapts a model to the rows, and gives each a label, a confidence and a score.

    With no task, the classes are negative, neutral and positive. The result has `rows`,
    `model` and `report`. Every argument is the flag of `textassay score --help`.

    Args:
        rows: A list of strings, a table or a path.
        text: The column or columns to read; by default `text`, else the one with prose.
        pair: A second text that is read with the first, such as an aspect.
        task: A task's name, such as `quality`, or a TOML file.
        classes: Those of a task of your own: their names, or a description for each name.
        other: The class for rows that fit no other.
        aspects: Each gets its own sentiment in every row, or `not mentioned`.
        reference: Labelled rows to learn from, or a list of filled sheets.
        calibrate: Random labelled rows, to fit only the confidence and the biases on.
        label: The column of labels in those two; by default, a sheet's.
        teacher: A finished model, or `llm:MODEL`, which is sent up to `budget` rows at `endpoint`.
        set: Any other keys of the recipe, as in `{"student.epochs": 3}`.
        explain: Adds a column with the words that weighed most.
        output: A file for the rows, which then gets a run folder beside it.
        run: A folder that keeps the model and the finished stages.
        progress: Whether to show it; by default, in a terminal or a notebook.
    """
    arguments = dict(locals())
    teacher = teacher.model if isinstance(teacher, Result) else teacher
    if not isinstance(teacher, Model):
        return result_of("score", arguments)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        teacher.save(folder)
        return result_of("score", {**arguments, "teacher": folder})


def predict(
    rows: Rows,
    model: Model | Result | File,
    *,
    text: Column | Sequence[Column] | None = None,
    pair: Column | None = None,
    language: Column | None = None,
    task: File | None = None,
    classes: Classes | None = None,
    kind: Kind | None = None,
    aspects: Names | None = None,
    shard: str | None = None,
    set: Settings | None = None,
    explain: bool = False,
    prefix: str | None = None,
    output: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    precision: Precision | None = None,
    device: Device | None = None,
    threads: int | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Applies a finished model to new rows. Nothing is refitted.

    Every argument is the flag of `textassay predict --help`.

    Args:
        rows: A list of strings, a table or a path.
        model: A `Model`, or the name of one as for `load`, whose arguments may then be given here.
        text: The column or columns to read; by default `text`, else the one with prose.
        aspects: What a model of pairs is asked about; by default, as in its run.
        shard: `I/N`, to score only that part, counting from 0.
        explain: Adds a column with the words that weighed most.
        prefix: How the new columns' names begin; by default, with the task's.
    """
    return result_of("predict", locals())


def train(
    rows: Rows,
    label: Column,
    *,
    text: Column | Sequence[Column] | None = None,
    pair: Column | None = None,
    language: Column | None = None,
    task: File | None = None,
    classes: Classes | None = None,
    kind: Kind | None = None,
    span: Names | None = None,
    opinion: Names | None = None,
    backbone: Component | None = None,
    folds: int | Literal["loo"] | None = None,
    against_rest: str | int | None = None,
    loss: str | None = None,
    seed: int | None = None,
    set: Settings | None = None,
    save: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    precision: Precision | None = None,
    device: Device | None = None,
    threads: int | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Trains a model on labelled rows. The result has `model` and `report`.

    Every argument is the flag of `textassay train --help`.

    Args:
        rows: A table or a path.
        label: The column of labels, or of numbers for a regression.
        span: The columns of each span's start and end, for a model that finds spans.
        opinion: Those of the opinion about that span. The label is then its polarity.
        backbone: What the model starts from, such as `linear` or a hub id. By default
            DistilBERT, and `encoder` with under 1,000 labels.
        folds: Cross-validates on so many, and then learns from every row.
        against_rest: Tells this class from all the others together.
        set: The backbone's options, as in `{"epochs": 3}`.
        save: A folder for the model.
    """
    return result_of("train", locals())


def extract(
    rows: Rows,
    model: Model | Result | File,
    *,
    text: Column | Sequence[Column] | None = None,
    set: Settings | None = None,
    prefix: str | None = None,
    output: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    precision: Precision | None = None,
    device: Device | None = None,
    threads: int | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Finds spans, and gives a row for each. `text[span_start:span_end]` is the span.

    Every argument is the flag of `textassay extract --help`.

    Args:
        rows: A list of strings, a table or a path.
        model: One from `train(span=...)`, or a token classifier's folder or hub id.
        prefix: How the new columns' names begin; by default, with `span`.
    """
    return result_of("extract", locals())


def augment(
    rows: Rows,
    with_: Augmenters,
    *,
    text: Column | Sequence[Column] | None = None,
    language: Column | None = None,
    copies: int | None = None,
    rate: float | None = None,
    protect: Names | None = None,
    seed: int | None = None,
    set: Settings | None = None,
    prefix: str | None = None,
    output: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    device: Device | None = None,
    threads: int | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Makes noisy copies of every row, in the columns `augmented` and `augmenter`.

    Every argument is the flag of `textassay augment --help`.

    Args:
        rows: A list of strings, a table or a path.
        with_: The augmenters, of which each copy draws one.
        copies: How many of each row; by default, one.
        rate: The share of a text's words to edit.
        protect: Words that are never edited.
    """
    return result_of("augment", locals())


def load(
    model: File,
    *,
    task: File | None = None,
    classes: Classes | None = None,
    kind: Kind | None = None,
    set: Settings | None = None,
    precision: Precision | None = None,
    device: Device | None = None,
    threads: int | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Model:
    """Loads a model, which stays in memory.

    Args:
        model: A run or the scored file beside it, a saved model, a checkpoint folder or a hub id.
        classes: Those that a zero-shot model is asked about.
        set: Options of its backbones, as in `{"window": 128}`.
        threads: How many it runs on; by default, one for each core.
    """
    arguments = dict(locals())
    return Model(run("load", arguments)["model"], arguments)


def check(
    name: Component,
    *,
    backbone: Component | None = None,
    set: Settings | None = None,
    device: Device | None = None,
    threads: int | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Runs the conformance suite on a component. If that fails, it raises `ComponentError`.

    Args:
        name: A task, backbone, augmenter or loss, whether built in or your own.
        backbone: The checkpoint that a backbone starts from.
        set: The component's options.
    """
    return result_of("check", locals())
