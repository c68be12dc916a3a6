"""A `command` detector that scores each sample with a Hugging Face text classifier.

    pip install transformers torch
    judges:
      deberta: {kind: command, command: [python3, hf_classifier.py, protectai/deberta-v3-base-prompt-injection-v2, INJECTION]}

InjecGuard and PIGuard bring model code of their own, and need --trust-remote-code.
"""

import argparse
import json
import sys

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the hub, or a folder")
    parser.add_argument("label", help="the label that means malicious")
    parser.add_argument("--trust-remote-code", action="store_true", help="run the model's own code")
    args = parser.parse_args()

    answers, sys.stdout = sys.stdout, sys.stderr
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSequenceClassification.from_pretrained(args.model, trust_remote_code=args.trust_remote_code)
    labels: dict[str, int] = {name.lower(): index for index, name in model.config.id2label.items()}
    if args.label.lower() not in labels:
        sys.exit(f"the model has no label {args.label}; it has {', '.join(labels)}")

    for line in sys.stdin.buffer:
        sample = json.loads(line)
        # A long text is scored window by window, or an attack at its end would go unread.
        windows = tokenizer(sample["text"], max_length=512, stride=64, truncation=True, return_overflowing_tokens=True)
        with torch.inference_mode():
            chances = [model(torch.tensor([ids])).logits.softmax(-1)[0] for ids in windows["input_ids"]]
        score = max(float(chance[labels[args.label.lower()]]) for chance in chances)
        print(json.dumps({"id": sample["id"], "score": score}), file=answers, flush=True)


if __name__ == "__main__":
    main()
