import pytest

FILE = """
from rlnlg import methods, sweeps

def get_config(preset="cpu"):
    return methods.get_config("line", preset)

def get_sweep():
    return sweeps.grid({"tune.learning_rate": RATES}) * sweeps.seeds(2)
"""


@pytest.fixture
def sweep(config, rlnlg, tmp_path):
    def run(*flags, rates="[0.1, 0.2]", status=0):
        (tmp_path / "my sweep.py").write_text(FILE.replace("RATES", rates))
        file = f"{tmp_path / 'my sweep.py'}:smoke"
        return rlnlg("sweep", file, "--workdir", tmp_path / "out", *flags, status=status)

    return run


def cells(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def test_it_prints_intervals_and_takes_the_flags_of_train(sweep, tmp_path):
    rows = cells(sweep("--seed", 7, "--config.fit.steps=0").out)
    assert rows[3][0] == "tune.learning_rate=0.1: tuned"
    assert " ± " in rows[3][1]
    assert (
        '"steps": 0'
        in (tmp_path / "out/runs/tune.learning_rate=0.2_seed=8/config.json").read_text()
    )


def test_a_dry_run_shows_what_is_shared_and_writes_nothing(sweep, tmp_path):
    printed = sweep("--dry-run").out
    assert cells(printed)[2:6] == [
        ["tune.learning_rate=0.1, seed=0", "to do", "#1", "#1", "#1"],
        ["tune.learning_rate=0.1, seed=1", "to do", "#2", "#2", "#2"],
        ["tune.learning_rate=0.2, seed=0", "to do", "#1", "#1", "#3"],
        ["tune.learning_rate=0.2, seed=1", "to do", "#2", "#2", "#4"],
    ]
    assert "12 stages, of which 8 differ" in printed
    assert not (tmp_path / "out").exists()


def test_failures_give_a_status_after_the_other_results(sweep):
    printed = sweep(rates="[float('inf'), 0.1]", status=1)
    assert "tune.learning_rate=0.1: tuned" in printed.out
    assert "2 of 4 points failed" in printed.err
    assert "Traceback" not in printed.err


def test_mistakes_are_named(sweep):
    assert "would be ignored" in sweep("--config.tune.learning_rate=0.1", status=1).err
    assert "NameError" in sweep(rates="rates", status=1).err
    assert "needs a get_slurm()" in sweep("--slurm", status=1).err
