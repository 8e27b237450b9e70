"""A run's metrics as TensorBoard events, in its `tensorboard` folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rlnlg.errors import UserError
from rlnlg.training.run import Record, Run, metric_values


@contextmanager
def event_writer(run: Run) -> Iterator[Callable[[Iterable[Record]], None]]:
    """Gives a function that logs records. Earlier events go, as the logs are written anew too."""
    try:
        from tensorboardX import SummaryWriter
    except ImportError as error:
        raise UserError("TensorBoard logging needs: pip install 'rlnlg[tensorboard]'") from error
    folder = run.folder / "tensorboard"
    for path in folder.glob("events.out.tfevents.*"):
        path.unlink()
    with SummaryWriter(str(folder.resolve()), flush_secs=10) as writer:

        def write(records: Iterable[Record]) -> None:
            for record in records:
                for metric, value in metric_values(record).items():
                    writer.add_scalar(f"{record['stage']}/{metric}", value, record["step"])

        yield write
