import subprocess
import sys

import pytest
from absl.flags import FlagValues

from rlnlg.cli import configure, main


def config_from(*arguments):
    flags = FlagValues()
    configure.define_flags(flags)
    main._parse(["train", *map(str, arguments)], flags)
    return configure.method_config("editor", flags)


def test_help_and_usage_errors_import_no_jax():
    program = """
import sys
from rlnlg.cli.main import COMMANDS, run
assert run(["--help"]) == 0
for command in COMMANDS:
    assert run([command, "--help"]) == 0
    assert run([command]) == run([command, "--nonsense"]) == 1
assert run(["train", "editor", "--workdir=x", "--config.nonsense=1"]) == 1
assert "jax" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "no command 'trian'"),
        (["train", "edtor"], "must be one of editor"),
        (["train", "editor"], "needs --workdir"),
        (["train", "editor", "--config.dqn.dicount=0.9"], "Did you mean dqn.discount?"),
        (["train", "editor", "--config.dqn.actors=many"], "type int"),
        (["train", "editor", "--config.dqn.batch_size=0"], "above zero"),
        (["train", "editor", "--data=/no/such/file"], "no such file"),
        (["train", "editor", "--reward=a.py:f"], "does not take --reward"),
        (["edit", "/no/such/run"], "not a run folder"),
    ],
)
def test_a_mistake_gives_one_line_that_names_it(rlnlg, arguments, message):
    printed = rlnlg(*arguments, status=1)
    assert message in printed.err
    assert printed.err.count("\n") == 1
    assert not printed.out


def test_the_defaults_suit_the_demo_or_real_data(tmp_path):
    assert config_from().drafter.max_steps < config_from("--data", tmp_path).drafter.max_steps


def test_overrides_take_the_type_of_their_key():
    config = config_from("--config.dqn.discount", "1", "--config.dqn.double=False", "--seed=7")
    assert (config.dqn.discount, config.dqn.double, config.seed) == (1.0, False, 7)


def test_a_config_file_is_given_the_preset(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "import rlnlg.methods as m\nget_config = lambda p='cpu': m.get_config('editor', p)"
    )
    assert config_from("--config", file, "--preset=paper").network.kind == "paper"
    assert config_from(f"--config={file}:paper").network.kind == "paper"
