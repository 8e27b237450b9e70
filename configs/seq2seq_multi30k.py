"""Multi30k, German to English, sized for two cores."""

from rlnlg import methods


def get_config(preset="cpu"):
    config = methods.get_config("seq2seq", preset)
    config.data.source, config.data.target = "de", "en"
    if preset != "smoke":
        config.update_from_flattened_dict({"data.max_length": 64, "tokenizer.size": 6144})
    return config
