"""Judges text for a task: what is in a corpus, which rows are fit to use, and how sure that is.

Each command is a function, whose keyword arguments are its flags. It takes a list of
strings, a pandas, Polars or Arrow table, a Hugging Face `Dataset` or a path::

    import textassay as ta

    result = ta.score(df, text="body", classes=["billing", "login", "other"])
    result.rows, result.summary, result.model
"""

from . import _native, vectors
from ._analysis import clean, evaluate, filter, profile, quantify, sample
from ._jobs import augment, check, extract, load, predict, score, train
from ._model import Model
from ._result import Result
from .components import augmenter, backbone
from .errors import (
    ComponentError,
    Error,
    FileError,
    InputError,
    ModelError,
    NetworkError,
    TextassayWarning,
    UsageError,
)

__version__ = _native.VERSION

__all__ = [
    "ComponentError",
    "Error",
    "FileError",
    "InputError",
    "Model",
    "ModelError",
    "NetworkError",
    "Result",
    "TextassayWarning",
    "UsageError",
    "augment",
    "augmenter",
    "backbone",
    "check",
    "clean",
    "evaluate",
    "extract",
    "filter",
    "load",
    "predict",
    "profile",
    "quantify",
    "sample",
    "score",
    "train",
    "vectors",
]
