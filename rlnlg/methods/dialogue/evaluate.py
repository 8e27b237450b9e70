"""The paper's measures: how long self-play lasts, and how varied the first replies are."""

import statistics
from collections.abc import Sequence

from rlnlg.methods.dialogue import use
from rlnlg.methods.dialogue.data import Corpus, Exchange, draw_openings
from rlnlg.methods.dialogue.speaker import Speaker
from rlnlg.metrics.diversity import commonest_share, distinct, tokens
from rlnlg.metrics.reported import corpus_bleu
from rlnlg.training.run import Record, Run
from rlnlg.training.stage import Evaluation

_SHOWN_DIALOGUES = 20


def evaluate(run: Run, corpus: Corpus) -> Evaluation:
    """Every system gets the same openings and the same decoder."""
    results, samples, openings = {}, [], openings_for_test(run, corpus)
    for system in use.SYSTEMS:
        results[system], dialogues = measure(use.load(run, system), openings)
        samples += [{"system": system, **dialogue} for dialogue in dialogues[:_SHOWN_DIALOGUES]]
    return Evaluation(results, samples)


def openings_for_test(run: Run, corpus: Corpus) -> list[Exchange]:
    return draw_openings(corpus.test, run.config.data.held_out, run.config.seed)


def measure(
    speaker: Speaker, openings: Sequence[Exchange]
) -> tuple[dict[str, float], list[Record]]:
    conversations = speaker.self_play([opening.message for opening in openings])
    replies = [conversation.turns[1] for conversation in conversations]
    metrics = {
        "turns": statistics.fmean(conversation.length for conversation in conversations),
        "distinct_1": distinct(replies, 1),
        "distinct_2": distinct(replies, 2),
        "bleu": corpus_bleu(replies, [[opening.reply] for opening in openings]),
        "length": statistics.fmean(len(tokens(reply)) for reply in replies),
        "commonest": commonest_share(replies),
    }
    return metrics, [{"kind": "dialogue", "turns": turns} for turns, _ in conversations]
