"""The editor's table: the source, the draft, random edits, each trained editor and the oracle."""

import statistics
from collections.abc import Sequence

from rlnlg.methods.editor.data import Corpus
from rlnlg.methods.editor.episodes import Policy
from rlnlg.methods.editor.use import Editor, Lines
from rlnlg.methods.editor.windows import Words, cut_alike, words_of
from rlnlg.metrics.reported import sentence_bleus
from rlnlg.text.pairs import Pair
from rlnlg.training.run import Run
from rlnlg.training.stage import Evaluation

_SAMPLES = 20


def evaluate(run: Run, corpus: Corpus) -> Evaluation:
    pairs = corpus.pairs.test
    editor = Editor(run)
    outputs = system_outputs(editor, pairs)
    starts = outputs["draft" if editor.starts_from_draft else "source"]
    references = [pair.targets for pair in pairs]
    results = {
        system: {"sentence_bleu": statistics.fmean(sentence_bleus(texts, references))}
        for system, texts in outputs.items()
    }
    samples = [
        {
            "kind": "edit",
            "system": "editor",
            "source": pair.source,
            "draft": draft,
            "output": output,
            "reference": pair.targets[0],
        }
        for pair, draft, output in zip(pairs[:_SAMPLES], starts, outputs["editor"], strict=False)
    ]
    return Evaluation(results, samples)


def system_outputs(editor: Editor, pairs: Sequence[Pair]) -> dict[str, list[str]]:
    """What each system makes of each source. The oracle alone is shown a target."""
    lines = editor.cut([pair.source for pair in pairs])
    sources, drafts = lines.windows, editor.drafter(lines.windows)
    starts = drafts if editor.starts_from_draft else sources
    run = editor.reviser.episodes
    episodes = {
        system: list(run(editor.policy(system), sources, starts)) for system in editor.trained
    }
    # The random editor makes as many edits in each window as the trained one did.
    counts = [int(episode.steps) for episode in episodes["editor"]]
    at_random = list(
        run(editor.policy("editor")._replace(epsilon=1.0), sources, starts, limits=counts)
    )
    targets = _target_windows(lines, pairs, editor.reviser.width)
    by_oracle = list(run(Policy(), sources, starts, targets))
    windows = {
        "source": sources,
        "draft": drafts,
        "random_edits": editor.last_texts(at_random, sources, starts),
        **{system: editor.last_texts(episodes[system], sources, starts) for system in episodes},
        "oracle": editor.last_texts(by_oracle, sources, starts, targets),
    }
    return {system: lines.rejoin(outputs) for system, outputs in windows.items()}


def _target_windows(lines: Lines, pairs: Sequence[Pair], width: int) -> list[Words]:
    return [
        target[: width - 1]
        for windows, pair in zip(lines.by_line, pairs, strict=True)
        for target in cut_alike(windows, words_of(pair.targets[0]))
    ]
