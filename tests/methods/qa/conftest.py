import pytest

from rlnlg import methods
from rlnlg.methods.qa import data
from rlnlg.methods.qa.alternation import trainer_for
from rlnlg.methods.qa.systems import SYSTEMS
from rlnlg.training.run import Run
from rlnlg.training.stage import Context
from tests.compilations import compiled_at_most


@pytest.fixture(scope="session")
def qa_run(tmp_path_factory):
    """One small run that learns the demo. Other tests reuse its weights and its compiled steps."""
    config = methods.get_config("qa", "smoke")
    config.update_from_flattened_dict(
        {
            "systems": "gdan",
            "answers.count": 1000,
            "picker.max_steps": 100,
            "picker.optimizer.learning_rate": 2e-2,
            "generation.max_steps": 300,
            "generation.optimizer.learning_rate": 2e-2,
            "alternation.max_steps": 300,
            "alternation.batch_size": 16,
            "alternation.reader_steps": 50,
            "alternation.optimizer.learning_rate": 1e-2,
        }
    )
    folder = tmp_path_factory.mktemp("qa") / "run"
    with compiled_at_most(picker_step=1, likelihood_step=1, reader_step=1, reinforce=1):
        methods.train(config, folder)
    return Run(folder)


@pytest.fixture(scope="session")
def trainer(qa_run):
    """Makes any system's trainer from that run's shared stages."""
    examples = data.load(qa_run.config)
    parents = {x: qa_run.output(x) for x in ("tokenizer", "all_words", "answers", "generator")}
    context = Context("test", qa_run.config, lambda: examples, parents)
    return lambda name: trainer_for(SYSTEMS[name], context)
