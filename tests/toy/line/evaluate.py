from rlnlg.training.stage import Evaluation

from .train import error


def evaluate(run, data):
    systems = {"fitted": run.output("fit"), "tuned": run.output("tune")}
    results = {name: {"error": float(error(params, *data))} for name, params in systems.items()}
    samples = [
        {"kind": "output", "system": name, "source": "slope", "output": str(params["slope"])}
        for name, params in systems.items()
    ]
    return Evaluation(results, samples)
