"""The jobs on word vectors, against their commands."""

from pathlib import Path

import pandas as pd
import pytest
import textassay as ta


@pytest.fixture
def planted(folder):
    """The second file is the first, turned by a right angle."""
    (folder / "es.vec").write_text("perro 2 0\ngato 0 1\nlobo -1 -2\n")
    (folder / "en.vec").write_text("dog 0 2\ncat -1 0\nwolf 2 -1\n")


def test_train_and_near_match_their_commands(reviews, command):
    reviews.to_csv("in.csv")
    trained = ta.vectors.train(reviews, "a.vec", method="cbow", min_count=2, seed=3)
    summary = command(
        "vectors train in.csv --method cbow --min-count 2 --seed 3 -o b.vec"
    )
    assert {**trained.summary, "warnings": []} == {**summary, "warnings": []}
    assert trained.rows.read_text() == Path("b.vec").read_text()

    found = ta.vectors.near(trained, ["good", "the"], top=3)
    assert found.rows == command("vectors near b.vec good the -n 3")["neighbours"]
    assert len(found.rows) == len(repr(found).splitlines()) == 6


@pytest.mark.usefixtures("planted")
def test_a_dictionary_is_a_file_a_table_or_a_mapping():
    Path("pairs.txt").write_text("perro dog\ngato cat\n")
    frame = pd.DataFrame({"es": ["perro", "gato"], "en": ["dog", "cat"]}, index=[7, 3])
    for dictionary in ("pairs.txt", frame, {"perro": "dog", "gato": "cat"}):
        aligned = ta.vectors.align("es.vec", "en.vec", "out.vec", dictionary=dictionary)
        assert aligned.summary["seed_pairs"] == 2
        (best,) = ta.vectors.near(aligned, "lobo", among="en.vec", top=1).rows
        assert (best["neighbour"], best["cosine"]) == ("wolf", pytest.approx(1))


@pytest.mark.usefixtures("planted")
def test_errors_have_their_kinds():
    with pytest.raises(ta.InputError, match="vocabulary is empty.*`min_count=1`"):
        ta.vectors.train(["too few words"], "a.vec")
    with pytest.raises(ta.UsageError, match="`window=` is 0"):
        ta.vectors.train(["too few words"], "a.vec", window=0)
    with pytest.raises(ta.InputError, match="no word in common"):
        ta.vectors.align("es.vec", "en.vec", "a.vec")
    with pytest.raises(ta.FileError, match="absent.vec"):
        ta.vectors.near("absent.vec", "dog")
    assert not Path("a.vec").exists()
