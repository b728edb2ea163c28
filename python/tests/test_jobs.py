"""Every job, against the command of the same name."""

import inspect
import operator
import os
import re
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import textassay as ta
from places import EXAMPLES, TINY

JOBS = """score predict train augment clean filter evaluate sample quantify profile
extract vectors.train vectors.align vectors.near"""


def without_times_and_names(summary):
    if isinstance(summary, list):
        return [*map(without_times_and_names, summary)]
    if not isinstance(summary, dict):
        return summary
    varying = ("stages", "seconds", "corpus", "calibrated_on", "warnings", "file")
    return {
        k: without_times_and_names(v) for k, v in summary.items() if k not in varying
    }


def assert_same(result, summary, rows="out.parquet"):
    assert without_times_and_names(result.summary) == without_times_and_names(summary)
    if rows:
        assert result.rows.equals(pq.read_table(rows))


@pytest.fixture
def table(reviews):
    table = pa.Table.from_pandas(reviews, preserve_index=False)
    pq.write_table(table, "in.parquet")
    return table


@pytest.mark.parametrize("job", JOBS.split())
def test_every_flag_is_a_typed_argument(job):
    words = [os.environ["TEXTASSAY"], *job.split("."), "--help"]
    flags = re.findall(
        r"^ +(?:-\w, )?--([\w-]+)", subprocess.getoutput(" ".join(words)), re.MULTILINE
    )
    flags = {flag.replace("-", "_") for flag in flags} - {"help", "json", "rows"}
    function = operator.attrgetter(job)(ta)
    parameters = inspect.signature(function).parameters
    names = {name.rstrip("_") for name in parameters}
    assert len(flags) > (3 if job == "vectors.near" else 8)
    assert flags <= names
    positional = {"rows", "model", "source", "target", "file", "words"}
    assert names - flags <= positional | {"n", "progress"}
    assert set(parameters) < set(function.__annotations__)
    assert set(re.findall(r"^ {8}(\w+):", function.__doc__, re.MULTILINE)) <= set(
        parameters
    )


@pytest.mark.parametrize("job", JOBS.split())
def test_every_argument_is_read(job, linear):
    """A value that fits no argument is refused by name, so none can be passed over."""
    function = operator.attrgetter(job)(ta)
    needed = {
        "predict": {"model": TINY},
        "extract": {"model": TINY},
        "train": {"label": "gold"},
        "augment": {"with_": "swap"},
        "score": {"reference": ["a"]},
        "clean": {"label": "gold"},
        "filter": {"top": 0.5},
        "evaluate": {"gold": "gold"},
        "sample": {"n": 5},
        "quantify": {"by": "a", "audit": ["a"]},
        "profile": {"model": TINY},
        "vectors.train": {"output": "a"},
        "vectors.align": {
            "source": "a",
            "target": "b",
            "dictionary": "c",
            "output": "d",
        },
        "vectors.near": {"file": "a", "words": "b"},
    }.get(job, {})
    names = set(inspect.signature(function).parameters) - {"progress"}
    if "rows" in names:
        needed["rows"] = "a.csv"
    for name in names:
        with pytest.raises(ta.UsageError, match=f"`{name}="):
            function(**{**needed, name: object()})


def test_score_and_the_jobs_on_its_rows(table, command):
    ta.train(table[:200], "gold", backbone="linear", save="teacher")
    scored = ta.score(
        table, teacher="teacher", recipe="fast", seed=3, set={"select.min_rows": 10}
    )
    assert scored.summary["students"]
    line = "score in.parquet --teacher teacher --recipe fast --seed 3 --set select.min_rows=10"
    assert_same(scored, command(f"{line} -o s.parquet"), "s.parquet")

    assert_same(
        ta.filter(scored, top=0.3), command("filter s.parquet --top 30% -o out.parquet")
    )
    assert_same(
        ta.evaluate(scored, "gold"), command("evaluate s.parquet --gold gold"), None
    )
    assert_same(
        ta.quantify(scored, by="topic"), command("quantify s.parquet --by topic"), None
    )
    sheet = ta.sample(scored, 40, seed=1)
    assert_same(sheet, command("sample s.parquet -n 40 --seed 1 -o out.parquet"))
    audited = ta.quantify(scored, audit=[sheet.rows[:15], sheet.rows[15:]], gold="gold")
    assert_same(
        audited, command("quantify s.parquet --audit out.parquet --gold gold"), None
    )
    assert audited.summary["labelled"] == 40


def test_train_and_predict(table, command):
    trained = ta.train(table, "gold", backbone="linear", folds=3)
    line = "train in.parquet --label gold --backbone linear --folds 3 --save model"
    assert_same(trained, command(line), None)
    summary = command(
        "predict in.parquet --model model --explain --shard 1/2 -o out.parquet"
    )
    for model in (trained.model, trained, "model"):
        assert_same(ta.predict(table, model, explain=True, shard="1/2"), summary)


def test_augment_and_profile(table, command):
    line = "augment in.parquet --with swap,delete --copies 2 --rate 0.3 -o out.parquet"
    assert_same(
        ta.augment(table, ["swap", "delete"], copies=2, rate=0.3), command(line)
    )
    line = "profile in.parquet --label gold --grammar 5 -o out.parquet"
    assert_same(ta.profile(table, label="gold", grammar=5), command(line))


def test_clean(command):
    messy, test = (
        pd.read_csv(EXAMPLES / f"{it}.csv") for it in ("messy", "messy-test")
    )
    messy.to_parquet("in.parquet")
    test.to_parquet("test.parquet")
    cleaned = ta.clean(
        pq.read_table("in.parquet"), against=test, label="label", backbone="linear"
    )
    line = "clean in.parquet --against test.parquet --label label --backbone linear -o out.parquet"
    assert cleaned.summary["removed"] == command(line)["removed"] > 0
    for rows, file in [
        (cleaned.rows, "out.parquet"),
        (cleaned.removed, "out.removed.parquet"),
    ]:
        # A leak's reason names what it repeats.
        assert rows.drop("clean_reason").equals(
            pq.read_table(file).drop("clean_reason")
        )


def test_only_what_is_asked_for_is_left_on_disk(reviews, folder, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    model = ta.train(reviews, "gold", backbone="linear").model
    scored = ta.score(reviews, teacher=model, recipe="teacher")
    (
        ta.clean(reviews),
        ta.quantify(scored),
        ta.sample(scored, 5),
        ta.evaluate(scored, "gold"),
    )
    assert [*folder.iterdir(), *scratch.iterdir()] == []

    written = ta.score(reviews, teacher=model, recipe="teacher", output="a.csv")
    assert pd.read_csv(written.rows).equals(scored.rows)
    assert (folder / "a.csv.run/report.html").read_text() == written.report
    assert ta.load("a.csv").predict(reviews).equals(scored.rows)
    cleaned = ta.clean(EXAMPLES / "messy.csv", output="kept.csv", report="clean.html")
    assert len(pd.read_csv(cleaned.removed)) == cleaned.summary["removed"]
    assert (folder / "clean.html").read_text() == cleaned.report


def test_sheets_teach_the_next_model(reviews):
    reviews = reviews.set_index(reviews.index + 1000)
    arguments = {
        "classes": "negative,positive",
        "backbone": "linear",
        "recipe": "teacher",
    }
    first = ta.score(reviews, teacher=TINY, recipe="teacher")
    sheet = ta.sample(first, 60).rows
    sheet["audit_label"] = reviews["gold"]
    second = ta.score(reviews, reference=[sheet[:30], sheet[30:]], **arguments)
    assert second.summary["teacher"]["examples"] > 40
    with pytest.raises(ta.InputError, match="has learned from this sheet"):
        ta.quantify(second, audit=sheet)


def test_descriptions_are_those_of_a_task_file(folder):
    (folder / "task.toml").write_text(
        "classes = ['a', 'b']\n[descriptions]\na = 'good food'\nb = 'slow'"
    )
    arguments = {"recipe": "teacher", "set": {"encoder": TINY}}
    texts = ["Good food.", "Slow staff.", "A fine film."]
    described = ta.score(
        texts, classes={"a": "good food", "b": "slow"}, **arguments
    ).rows
    assert described == ta.score(texts, task="task.toml", **arguments).rows
    assert described != ta.score(texts, classes="a,b", **arguments).rows


def test_the_package_has_the_command():
    def run(*words):
        words = [sys.executable, "-m", "textassay", *map(str, words)]
        return subprocess.run(words, capture_output=True, text=True, check=False)

    assert run("--version").stdout == f"textassay {ta.__version__}\n"
    assert (
        run("predict", EXAMPLES / "reviews.csv", "--model", TINY).stdout.count("\n")
        > 100
    )
    refused = run(
        "predict", EXAMPLES / "reviews.csv", "--model", TINY, "--text", "nope"
    )
    assert (refused.returncode, refused.stderr[:6]) == (1, "error:")
    assert run("predict").returncode == 2


def test_importing_it_loads_no_other_package():
    code = "import sys, textassay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pyarrow", "tqdm", "sklearn", "ray"} & set(loaded)
