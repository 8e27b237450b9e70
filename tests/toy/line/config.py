from rlnlg.training import settings

PUBLISHED = {"tuned": {"error": 0.25}}


def get_config(preset="cpu"):
    config = settings.base("line", "init")
    config.fit = {"steps": 12, "learning_rate": 0.1}
    config.tune = {"steps": 12, "learning_rate": 0.1, "target": 1.0, "pause": 0.0}
    return settings.apply_preset(config, preset, {})
