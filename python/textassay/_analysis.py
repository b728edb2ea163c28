"""The jobs that answer questions about rows."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ._model import Model
from ._result import Result, result_of
from ._types import (
    Classes,
    Column,
    Device,
    File,
    Format,
    Kind,
    Names,
    Precision,
    Rows,
    Settings,
)


def clean(
    rows: Rows,
    *,
    text: Column | Sequence[Column] | None = None,
    language: Column | None = None,
    label: Column | None = None,
    against: Rows = None,
    rules: Names | None = None,
    similar: float | None = None,
    drop: Names | None = None,
    keep: Names | None = None,
    keep_all: bool = False,
    task: File | None = None,
    classes: Classes | None = None,
    kind: Kind | None = None,
    backbone: Names | None = None,
    encoder: File | None = None,
    max_tokens: int | None = None,
    seed: int | None = None,
    prefix: str | None = None,
    output: File | None = None,
    removed: File | None = None,
    report: File | None = None,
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
    """Removes junk, duplicates and leaks, and marks wrong labels. No text is changed.

    The result has the kept `rows`, the `removed` ones and a `report`. Both tables get
    `clean_issues` and `clean_reason`. Every argument is the flag of `textassay clean --help`.

    Args:
        rows: A list of strings, a table or a path.
        label: A column of labels to check.
        against: Rows that must not be repeated, such as a test set, or a list of such tables.
        rules: Published rules to apply too: `gopher`, `c4`, `fineweb`.
        similar: The cosine from which rows are duplicates by their meaning, such as 0.95.
        drop: More kinds to remove: `label`, `boilerplate`, `language`, `outlier`.
        keep: Kinds only to mark.
        keep_all: Removes nothing.
        backbone: The models that check the labels; `linear` needs no download.
    """
    return result_of("clean", locals())


def filter(
    rows: Rows,
    *,
    top: float | str | None = None,
    min: float | None = None,
    class_: str | int | None = None,
    by: Column | None = None,
    prefix: str | None = None,
    output: File | None = None,
    rejected: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    progress: bool | None = None,
) -> Result:
    """Keeps the best of scored rows, unchanged and in their order.

    Every argument is the flag of `textassay filter --help`.

    Args:
        rows: The result of `score` or `predict`, its rows, or their file.
        top: The share to keep, such as 0.3 or `"30%"`.
        min: The least score to keep.
        class_: Ranks by this class's probability, in place of the score.
        by: Ranks by this column of numbers.
        rejected: A file for the other rows.
    """
    return result_of("filter", locals())


def evaluate(
    rows: Rows,
    gold: Column,
    *,
    ignore: Classes | None = None,
    model: Model | File | None = None,
    run: File | None = None,
    prefix: str | None = None,
    task: File | None = None,
    kind: Kind | None = None,
    alias: Mapping[Any, Any] | None = None,
    output: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Measures scored rows against true labels. `summary` has `accuracy`, `macro_f1` and more.

    Every argument is the flag of `textassay evaluate --help`.

    Args:
        rows: The result of `score` or `predict`, its rows, or their file.
        gold: The column of true labels, or of true values for a regression.
        ignore: True labels whose rows are left out.
        model: The model that scored the rows; by default, the result's or that beside the file.
        alias: The class that each of a person's labels means.
        output: A file for the report.
    """
    return result_of("evaluate", locals())


def sample(
    rows: Rows,
    n: int,
    *,
    for_: Literal["audit", "training"] | None = None,
    by: Column | None = None,
    text: Column | Sequence[Column] | None = None,
    seed: int | None = None,
    model: Model | File | None = None,
    run: File | None = None,
    reference: Rows = None,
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
    """Draws a sheet for a person to label, in its column `audit_label`.

    Every argument is the flag of `textassay sample --help`.

    Args:
        rows: The result of `score` or `predict`, its rows, or their file.
        n: How many rows to draw.
        for_: An `audit` takes random rows, for `quantify`. For `training` it takes those
            that teach most, for the `reference` of `score`.
        by: Shares the rows equally among the groups of this column.
        text: The columns to show; by default, all but the scored ones.
        model: The model that scored the rows, which knows those that have a label.
        reference: Filled sheets that it has not learned from.
    """
    return result_of("sample", locals())


def quantify(
    rows: Rows,
    *,
    by: Column | None = None,
    every: Literal["day", "week", "month", "year"] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    audit: Rows = None,
    gold: Column | None = None,
    also: Names | None = None,
    method: str | None = None,
    verbose: bool = False,
    model: Model | File | None = None,
    run: File | None = None,
    prefix: str | None = None,
    task: File | None = None,
    kind: Kind | None = None,
    alias: Mapping[Any, Any] | None = None,
    report: File | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    plugin: File | Sequence[File] | None = None,
    progress: bool | None = None,
) -> Result:
    """Estimates how common each class is. `summary` has `prevalence`, `interval` and `groups`.

    Every argument is the flag of `textassay quantify --help`.

    Args:
        rows: The result of `score` or `predict`, its rows, or their file.
        by: Gives the shares for each group of this column too.
        every: Takes that column for dates, and groups them by this period.
        audit: A filled sheet from `sample`, or a list of them, for intervals that hold.
        gold: The sheet's column of labels; by default, `audit_label`.
        method: `cc`, `pcc`, `acc`, `pacc`, `emq`, `hdy`, `ms` or `quanet`. By default, the best
            that the model allows.
        model: The model that scored the rows, whose known errors correct the estimate. By
            default, the result's or that beside the file.
    """
    return result_of("quantify", locals())


def profile(
    rows: Rows,
    *,
    text: Column | Sequence[Column] | None = None,
    language: Column | None = None,
    label: Column | None = None,
    model: Model | File | None = None,
    task: File | None = None,
    classes: Classes | None = None,
    kind: Kind | None = None,
    reference: Rows = None,
    grammar: int | Literal["all"] | None = None,
    seed: int | None = None,
    set: Settings | None = None,
    prefix: str | None = None,
    output: File | None = None,
    report: File | None = None,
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
    """Describes a corpus: its lengths, languages, duplicates, spelling, grammar and readability.

    The result's `rows` have each row's own figures. Every argument is the flag of
    `textassay profile --help`.

    Args:
        rows: A list of strings, a table or a path.
        label: A column of labels, for the balance of the classes.
        model: A model or its name, for its confidence, unknown words and fit.
        reference: Rows to compare the words with.
        grammar: About how many sentences to check the grammar of.
    """
    return result_of("profile", locals())
