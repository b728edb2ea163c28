"""Fine-tunes a checkpoint with `transformers`, at the settings that are textassay's defaults."""

from typing import Any

import torch
import transformers

Row = dict[str, Any]
EPOCHS, BATCH, RATE, WARMUP, DECAY = 2, 32, 4e-5, 0.1, 0.01


def fine_tune(
    name: str, train: list[Row], targets: list[Any], test: list[Row], seed: int
) -> list[list[float]]:
    """The logits for `test`. Whole numbers as `targets` are two classes, and floats one output."""
    torch.manual_seed(seed)
    gold = torch.tensor(targets)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=1 if gold.is_floating_point() else 2
    )
    model.train().base_model.embeddings.requires_grad_(False)

    def encode(rows: list[Row]) -> Any:
        texts = [
            [row[key] for row in rows] for key in ("text", "pair") if key in rows[0]
        ]
        return tokenizer(*texts, padding=True, truncation=True, return_tensors="pt")

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": [it for it in weights if it.ndim > 1], "weight_decay": DECAY},
        {"params": [it for it in weights if it.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=RATE, fused=True)
    steps = EPOCHS * -(-len(train) // BATCH)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimizer, round(WARMUP * steps), steps
    )
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(train)).split(BATCH):
            # On a CPU this is twice as fast as f32, and the weights stay in f32.
            with torch.autocast("cpu", torch.bfloat16):
                inputs = encode([train[at] for at in batch])
                loss = model(**inputs, labels=gold[batch]).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    model.eval()
    with torch.inference_mode():
        parts = (test[at : at + BATCH] for at in range(0, len(test), BATCH))
        return [row for part in parts for row in model(**encode(part)).logits.tolist()]
