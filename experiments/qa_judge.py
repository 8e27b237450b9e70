"""Asks an independent reader the questions that `rlnlg questions` wrote.

    rlnlg questions RUN docs/editor.md | python -m experiments.qa_judge

It needs PyTorch and transformers, and nothing of rlnlg's, so it can run in another environment.
"""

import json
import re
import sys

import torch
import transformers

READER = "distilbert/distilbert-base-cased-distilled-squad"

_LONGEST_ANSWER = 30


def words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the")]


@torch.inference_mode()
def answer(tokenizer, model, question: str, context: str) -> str:
    batch = tokenizer(question, context, truncation="only_second", return_tensors="pt")
    outputs, inside = model(**batch), torch.tensor([part == 1 for part in batch.sequence_ids()])
    allowed = (inside[:, None] & inside).triu().tril(_LONGEST_ANSWER)
    scores = (outputs.start_logits.T + outputs.end_logits).masked_fill(~allowed, -torch.inf)
    first, last = divmod(int(scores.argmax()), len(scores))
    return context[batch.token_to_chars(first).start : batch.token_to_chars(last).end]


def main() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(READER)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(READER)
    pairs, recovered = [*map(json.loads, sys.stdin)], 0
    for pair in pairs:
        found = answer(tokenizer, model, pair["question"], pair["context"])
        same = words(found) == words(pair["answer"])
        recovered += same
        print(pair["question"], "|", pair["answer"], *([] if same else ["| the reader:", found]))
    print(f"The reader gives exactly the answer to {recovered} of {len(pairs)} questions.")


if __name__ == "__main__":
    main()
