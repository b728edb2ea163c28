"""Aspects and spans, on tables."""

import pandas as pd
import textassay as ta
from places import TINY


def test_each_aspect_gets_labels_of_the_users_own_type_and_its_shares():
    rows = [
        {"text": f"day {day} was {word}", "aspect": aspect, "stars": stars + extra}
        for day in range(20)
        for word, stars in [("bad", 1), ("good", 2)]
        for aspect, extra in [("food", 0), ("room", 2)]
    ]
    model = ta.train(rows, "stars", pair="aspect", backbone="linear").model
    df = pd.DataFrame({"text": ["it was good", "it was bad"]}, index=[7, 9])
    found = ta.predict(df, model, aspects=["food", "room"]).rows
    assert found[["food_label", "room_label"]].to_dict("index") == {
        7: {"food_label": 2, "room_label": 4},
        9: {"food_label": 1, "room_label": 3},
    }


def test_a_span_is_a_slice_of_its_rows_text():
    texts = [f"{start}the food was good" for start in ["", "🦑 é ", "so "] * 20]
    marked = pd.DataFrame({"text": texts, "kind": "thing"})
    marked["start"] = marked["text"].str.find("food")
    marked["end"] = marked["start"] + 4
    options = {"epochs": 150, "learning_rate": 0.003}
    trained = ta.train(
        marked, "kind", span=["start", "end"], backbone=TINY, set=options
    )
    assert trained.model.kind == "spans"
    df = pd.DataFrame({"text": [texts[1], ""]}, index=["a", "b"])
    found = ta.extract(df, trained).rows
    assert list(found.index) == ["a", "b"]
    row = found.loc["a"]
    assert row["text"][int(row["span_start"]) : int(row["span_end"])] == "food"
    assert pd.isna(found.loc["b", "span_text"])
