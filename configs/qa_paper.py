"""The paper's comparison with the paper's reader, in large batches that suit one GPU.

The models have the sizes of the `paper` preset. Crops are narrower and training is far shorter.
"""

from ml_collections import ConfigDict

from rlnlg import methods, sweeps

# Both are changed alike, so that the baseline is tuned as well as the others.
_READER_TRAINING = {
    "optimizer.learning_rate": 2e-3,
    "validations": 12,
    "patience": 3,
}
_CHANGES = {
    "label_rate": 0.1,
    "reader.crop": 96,
    "reader.averaging": 0.99,
    "picker.batch_size": 128,
    "picker.epochs": 8.0,
    "picker.max_steps": 600,
    "generation.crop": 48,
    "generation.batch_size": 128,
    "generation.vocabulary_size": 1024,
    "generation.max_steps": 1000,
    "supervised.batch_size": 128,
    "supervised.max_steps": 2400,
    "alternation.batch_size": 256,
    "alternation.labelled_batch_size": 64,
    "alternation.max_steps": 1800,
    "alternation.warmup_steps": 400,
    **{
        f"{stage}.{key}": value
        for stage in ("supervised", "alternation")
        for key, value in _READER_TRAINING.items()
    },
}


def get_config(preset: str = "paper") -> ConfigDict:
    config = methods.get_config("qa", preset)
    if preset == "paper":
        config.update_from_flattened_dict(_CHANGES)
    return config


def get_sweep() -> sweeps.Sweep:
    return sweeps.named(
        {
            "rate 0.1": {},
            "rate 0.9": {"label_rate": 0.9, "systems": "supervised,gen_domain,gdan"},
        }
    )
