"""The settings of the question-answering method."""

from ml_collections import ConfigDict

from rlnlg.training import settings

# The paper's prose gives gains at a labelling rate of 0.1, in F1 points, rather than scores.
PUBLISHED = {
    "context": {"f1_gain": 7.00},
    "gen_gan": {"f1_gain": 5.58},
    "gen_dual": {"f1_gain": 7.40},
    "gdan": {"f1_gain": 9.87},
}

PAPER_SYSTEMS = "supervised,context,context_domain,gen,gen_gan,gen_dual,gen_domain,round_trip,gdan"

_PAPER_OPTIMIZER = {"learning_rate": 5e-4, "clip": 10.0, "weight_decay": 0.0, "decay": 0.0}
_PRETRAINED_TRAINING = {
    "batch_size": 8,
    "validations": 3,
    "optimizer.learning_rate": 1e-3,
    "optimizer.warmup": 0.05,
}
_SMALL = {
    "lexicon.min_count": 2,
    "reader.size": 16,
    "reader.layers": 1,
    "reader.crop": 48,
    "reader.question_length": 16,
    "reader.window": 64,
    "reader.stride": 48,
    "picker.size": 16,
    "generation.size": 32,
    "generation.embedding_size": 16,
    "generation.crop": 32,
    "generation.max_length": 14,
}
_PRESETS = {
    "smoke": _SMALL
    | {
        "systems": "supervised,gdan",
        "data.held_out": 50,
        "lexicon.learnt_dimensions": 8,
        "answers.count": 100,
        "alternation.reader_steps": 2,
        "alternation.generator_steps": 1,
        "alternation.warmup_steps": 0,
        **{
            f"{stage}.{key}": value
            for stage in ("picker", "generation", "supervised", "alternation")
            for key, value in {"max_steps": 4, "validations": 1}.items()
        },
    },
    "demo": _SMALL
    | {
        "systems": "supervised,gdan",
        "label_rate": 0.3,
        "lexicon.learnt_dimensions": 16,
        "lexicon.min_count": 4,
        "reader.size": 32,
        "answers.count": 3000,
        "generation.size": 64,
        "generation.epochs": 150.0,
        "supervised.epochs": 150.0,
        "picker.epochs": 60.0,
        "supervised.validations": 4,
        "generation.validations": 4,
        "picker.validations": 2,
        "alternation.validations": 4,
        "alternation.max_steps": 500,
        "alternation.warmup_steps": 200,
    },
    "pretrained": {
        "systems": "supervised",
        "data.held_out": 200,
        "pretrained.adapter_rank": 16,
        "pretrained.dropout": 0.0,
        "reader.averaging": 0.98,
        "picker.epochs": 20.0,
        "picker.max_steps": 1000,
        "answers.count": 5000,
        "generation.max_length": 32,
        "generation.epochs": 3.0,
        "generation.max_steps": 300,
        "supervised.epochs": 4.0,
        "supervised.max_steps": 1000,
        "supervised.optimizer.decay": 0.7,
        "alternation.max_steps": 400,
        "alternation.labelled_batch_size": 2,
        "alternation.warmup_steps": 150,
        "alternation.generator_steps": 5,
        **{
            f"{stage}.{key}": value
            for stage in ("generation", "supervised", "alternation")
            for key, value in _PRETRAINED_TRAINING.items()
        },
    },
    "paper": {
        "systems": PAPER_SYSTEMS,
        "lexicon.learnt_dimensions": 0,
        "answers.count": 50_000,
        "reader.kind": "paper",
        "reader.size": 128,
        "reader.layers": 3,
        "reader.dropout": 0.3,
        "reader.crop": 256,
        "generation.size": 256,
        "generation.crop": 256,
        "generation.vocabulary_size": 5000,
        "generation.writes_unknown": True,
        "supervised.epochs": 100.0,
        "supervised.max_steps": 100_000,
        "supervised.validations": 100,
        "alternation.batch_size": 32,
        "alternation.labelled_batch_size": 32,
        "alternation.epochs": 50.0,
        "alternation.max_steps": 100_000,
        "alternation.validations": 100,
        "alternation.patience": 5,
        "alternation.kl": 0.0,
        "alternation.warmup_steps": 0,
        **{
            f"{stage}.optimizer.{key}": value
            for stage in ("supervised", "alternation")
            for key, value in _PAPER_OPTIMIZER.items()
        },
    },
}


def get_config(preset: str = "cpu") -> ConfigDict:
    config = settings.base("qa", "unlabelled", "vectors", "pretrained")
    config.data.held_out = 4000
    config.systems = "supervised,vectors,gdan"  # The last is the one that commands use.
    config.label_rate = 1.0  # The share of the training file's questions that is trained on.
    config.lexicon = {
        "min_count": 4,
        "size": 100_000,
        "learnt_dimensions": 160,  # Of the vectors learnt from the text. `--vectors` adds its own.
    }
    config.answers = {
        "source": "picker",  # Or "spacy", for the paper's recipe.
        "spacy_model": "en_core_web_sm",
        "count": 150_000,  # The most answers taken from the unlabelled text.
        "per_paragraph": 5,
    }
    config.reader = {
        "kind": "tuned",  # Or "paper".
        "size": 64,  # GRU units in each direction.
        "layers": 2,
        "dropout": 0.25,
        "longest_answer": 15,  # In tokens. It is raised if over 5% of the labels need more.
        "crop": 96,  # Tokens around the answer, in training.
        "question_length": 32,  # In training.
        "window": 256,  # In prediction.
        "stride": 192,
        "averaging": 0.997,  # Answers come from a running average of the weights.
    }
    config.picker = _schedule(
        epochs=6.0, max_steps=1500, validations=3, size=48, dropout=0.25, crop=64
    )
    config.generation = _schedule(
        epochs=15.0,
        max_steps=4000,
        validations=5,
        vocabulary_size=1024,  # The words that can be written without copying.
        embedding_size=64,
        size=128,
        bidirectional=True,
        dropout=0.25,
        crop=48,
        max_length=20,
        writes_unknown=False,
    )
    config.supervised = _schedule(epochs=30.0, max_steps=10_000, validations=20, patience=4)
    config.supervised.optimizer.decay = 0.0
    config.alternation = _schedule(
        epochs=20.0,  # Over the unlabelled answers.
        max_steps=10_000,  # Of the reader.
        batch_size=48,
        labelled_batch_size=16,
        reader_steps=100,  # The paper's T_D.
        generator_steps=20,  # The paper's T_G.
        warmup_steps=1000,  # Of the reader, before its rewards are used.
        generator_learning_rate=1e-4,
        kl=0.3,  # The weight of the generator's divergence from where likelihood left it.
        greedy=False,  # How the reader's questions are decoded. The generator's are sampled.
    )
    return settings.apply_preset(config, preset, _PRESETS)


def _schedule(**changes: object) -> ConfigDict:
    optimizer = settings.optimizer(learning_rate=3e-3, clip=5.0, weight_decay=0.05, warmup=0.01)
    schedule = settings.schedule(**{"batch_size": 32, "optimizer": optimizer} | changes)
    del schedule.buckets  # Crops have one width.
    return schedule
