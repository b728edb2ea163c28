"""Word vectors: training them, aligning two languages, and listing neighbours.

Vectors live in files of word2vec's text format. The result of `train` or `align` can
stand for the file that it wrote::

    trained = ta.vectors.train(df, text="body", output="words.vec")
    ta.vectors.near(trained, "refund").rows
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from ._result import Result, result_of, rows_of
from ._tables import table_of
from ._types import Column, File, Format, Rows

__all__ = ["align", "near", "train"]


def train(
    rows: Rows,
    output: File,
    *,
    text: Column | Sequence[Column] | None = None,
    method: Literal["skip-gram", "cbow", "fasttext"] | None = None,
    dimensions: int | None = None,
    window: int | None = None,
    negative: int | None = None,
    epochs: int | None = None,
    min_count: int | None = None,
    subsample: float | None = None,
    learning_rate: float | None = None,
    rare_words: bool | None = None,
    seed: int | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Result:
    """Trains word vectors on a corpus.

    Every argument is the flag of `textassay vectors train --help`.

    Args:
        rows: A list of strings, a table or a path.
        output: The file to write. The result's `rows` is its path.
        method: By default, skip-gram.
        min_count: A word must occur this often to be trained.
        rare_words: With fastText, rarer words get a vector too, from their n-grams.
    """
    return result_of("vectors.train", locals())


def align(
    source: File | Result,
    target: File | Result,
    output: File,
    *,
    dictionary: Rows = None,
    refine: int | None = None,
    merge: bool | None = None,
    vocabulary: int | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: Column | Sequence[Column] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Result:
    """Rotates one language's vectors into the space of another's.

    Every argument is the flag of `textassay vectors align --help`.

    Args:
        source: The vectors to rotate.
        target: The vectors whose space they are rotated into.
        output: The file to write. The result's `rows` is its path.
        dictionary: A path, a table of two columns, or a mapping from source words to
            their translations. By default, the words that both files have.
        refine: The most rounds of refinement.
        merge: Whether the target's words are written too.
    """
    given = {**locals(), "source": rows_of(source), "target": rows_of(target)}
    if isinstance(dictionary, Mapping):
        dictionary = {"word": [*dictionary], "translation": [*dictionary.values()]}
    if dictionary is not None:
        # Made a table here, so that a DataFrame's index is not taken for a column.
        (given["rows"],) = table_of(dictionary, "dictionary").pieces
    return result_of("vectors.align", given)


def near(
    file: File | Result,
    words: str | Sequence[str],
    *,
    top: int | None = None,
    among: File | Result | None = None,
    vocabulary: int | None = None,
    threads: int | None = None,
) -> Result:
    """Lists the nearest neighbours of words.

    The result's `rows` are dictionaries with `word`, `neighbour` and `cosine`. Every
    argument is the flag of `textassay vectors near --help`.

    Args:
        file: A word2vec, GloVe or fastText text file.
        words: One word, or a list.
        top: How many neighbours each word gets.
        among: Aligned vectors of another language to search instead, by CSLS.
    """
    given = {**locals(), "file": rows_of(file), "among": rows_of(among)}
    return result_of("vectors.near", given)
