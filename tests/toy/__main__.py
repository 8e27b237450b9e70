"""The rlnlg program, with the toy method: `python -m tests.toy train line ...`."""

from rlnlg.cli.main import main
from tests.toy import registered

with registered():
    main()
