"""A job in the form that the driver reads."""

from array import array
from collections.abc import Sequence

from ndx import settings
from ndx.kernels import loader, team


class Phases:
    """Each phase is its number of tasks and its frames."""

    def __init__(self, phases: Sequence[tuple[int, list[list[int]]]]) -> None:
        self.drive = loader.driver()
        self.frames = [array("q", frame) for _, frames in phases for frame in frames]
        places, words = (frame.buffer_info()[0] for frame in self.frames), [len(phases)]
        for tasks, frames in phases:
            words += tasks, len(frames), *(next(places) for _ in frames)
        self.words = array("q", words).tobytes()

    def run(self, arguments: bytes) -> None:
        crew = team.current
        if crew is None or crew.threads != settings.threads:
            crew = team.assemble(self.drive)
        self.drive(crew.pointer, self.words, arguments, None)
