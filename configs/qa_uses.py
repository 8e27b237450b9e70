"""Each use of unlabelled text with the tuned reader, in large batches that suit one GPU."""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps

_CHANGES = {
    "label_rate": 0.1,
    "systems": "supervised,vectors,context_domain,gen,gen_domain,round_trip,gdan",
    "picker.batch_size": 128,
    "picker.epochs": 8.0,
    "generation.batch_size": 128,
    "generation.epochs": 20.0,
    "alternation.batch_size": 256,
    "alternation.labelled_batch_size": 64,
    "alternation.max_steps": 2500,
    "alternation.warmup_steps": 500,
    "alternation.validations": 5,
    "alternation.optimizer.learning_rate": 5e-3,
}


def get_config(preset: str = "cpu") -> ConfigDict:
    config = methods.get_config("qa", preset)
    if preset == "cpu":
        config.update_from_flattened_dict(_CHANGES)
    return config


def get_sweep() -> sweeps.Sweep:
    recipe = {"answers.source": "spacy", "systems": "supervised,gen_domain"}
    return sweeps.named({"picker": {}, "spaCy": recipe})
