"""The settings of the wayfinding method."""

from ml_collections import ConfigDict

from rlnlg.training import settings

# The paper plots its rewards without printing them, and scores only other people's texts.
PUBLISHED = {"human": {"alignment": 43.3}}

_PRESETS = {
    "smoke": {
        "learning.episodes": 100,
        "evaluation.episodes": 20,
        "evaluation.routes": 5,
        "evaluation.generated_buildings": 1,
    },
    "paper": {"learning.episodes": 10_000},
}


def get_config(preset: str = "cpu") -> ConfigDict:
    config = settings.base("wayfinding")
    config.learning = ConfigDict(
        {
            "episodes": 40_000,  # An episode is one route.
            "discount": 0.99,
            "epsilon": 0.01,
            "optimism": 1.0,  # What an untried action is worth, in the targets of other actions.
            "step_floor": 0.0,  # The step size is 1 / updates, but no less than this.
            "count_per_agent": False,  # True counts updates as the paper does: one count an agent.
            "wait_for_children": True,  # False is textbook HSMQ.
        }
    )
    config.rewards = ConfigDict({"step_cost": 0.0})  # 1 makes the rewards negative, as plotted.
    config.evaluation = ConfigDict(
        {
            "episodes": 1000,  # Of the simulation, for the reward.
            "routes": 200,  # The most pairs of places a map. Zero means all of them.
            "generated_buildings": 2,  # Tested beside the demo building, when there is no --data.
        }
    )
    return settings.apply_preset(config, preset, _PRESETS)
