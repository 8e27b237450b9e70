"""A simulated reader, who gets only the text, the map, the start and perhaps a heading.

It is the writer's judge, so it imports nothing from it and has its own idea of what words mean. It
is strict: it gives up on any sentence that it cannot parse, that is false or that is ambiguous.
"""

from rlnlg.methods.wayfinding.follower.floorplan import Floorplan, LostError
from rlnlg.methods.wayfinding.follower.reader import follow

__all__ = ["Floorplan", "LostError", "follow"]
