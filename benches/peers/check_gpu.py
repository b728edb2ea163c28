"""Checks textassay's numbers on this machine's GPU, and times it beside PyTorch.

It needs no network, only PyTorch and transformers. `cargo xtask pack-gpu` packs it with the `peers`
program, and with each model's configuration and tokenizer. The weights are random, and full size.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

import torch
import transformers

HERE = Path(__file__).resolve().parent
MODELS = {
    "distilbert": transformers.AutoModelForSequenceClassification,
    "minilm": transformers.AutoModel,
    "flan-t5": transformers.AutoModelForSeq2SeqLM,
}


def make_corpora() -> list[Path]:
    """Short and long rows of common words, for want of real ones."""
    words = (HERE / "distilbert/vocab.txt").read_text("utf-8").split()[2000:8000]
    chance, paths = random.Random(0), []
    for name, rows, most in [("short", 20_000, 40), ("long", 2_000, 500)]:
        lengths = (chance.randint(5, most) for _ in range(rows))
        texts = (" ".join(chance.choices(words, k=length)) for length in lengths)
        paths.append(HERE / f"{name}.jsonl")
        paths[-1].write_text("".join(json.dumps({"text": x}) + "\n" for x in texts))
    return paths


@torch.no_grad()
def make_weights(name: str, corpus: Path) -> None:
    folder = HERE / name
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if not (folder / "tokenizer.json").exists():
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    config = transformers.AutoConfig.from_pretrained(folder)
    # With the usual 0.02, a text would hardly change an encoder's output, and so hide a fault.
    config.initializer_range = 0.05
    torch.manual_seed(0)
    with torch.device(torch.accelerator.current_accelerator(True) or "cpu"):
        model = MODELS[name].from_config(config).eval()
        for key, weight in model.named_parameters():
            if key.endswith("bias") or "norm" in key.lower():
                weight.add_(torch.randn_like(weight), alpha=0.05)
        if name == "distilbert":
            # Logits that spread as a trained model's do, so that some rows nearly tie.
            lines = corpus.read_text("utf-8").split("\n")[:64]
            texts = [json.loads(line)["text"] for line in lines if line]
            given = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
            logits = model(given.input_ids, given.attention_mask).logits
            scale = 3 / logits.std(0).mean()
            model.classifier.weight.mul_(scale)
            model.classifier.bias.sub_(logits.mean(0)).mul_(scale)
    model.save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to `peers`."
    )
    parser.add_argument(
        "--devices", nargs="+", choices=["cuda", "wgpu"], default=["cuda", "wgpu"]
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    given, flags = parser.parse_known_args()
    transformers.logging.disable_progress_bar()
    corpora = sorted(HERE.glob("*.jsonl")) or make_corpora()
    engines = ["pytorch-f32-gpu", "pytorch-bf16-gpu"]
    engines += [
        f"textassay-{x}-{device}" for device in given.devices for x in ("f32", "auto")
    ]
    usual = ["--engines", ",".join(engines), "--kilobytes", "2500", "--steps", "10"]
    flags = [*usual, "--device", given.devices[0], "--python", sys.executable, *flags]
    failed = []
    for name in given.models:
        if not (HERE / name / "model.safetensors").exists():
            make_weights(name, corpora[0])
        command = ["./peers", "--model", name, *flags, *(path.name for path in corpora)]
        if subprocess.run(command, cwd=HERE, check=False).returncode != 0:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
