from pathlib import Path
from typing import TYPE_CHECKING

from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver

MAX_FILE_BYTES = 16 * 2**20


class ReadFile(Request, frozen=True):
    """Read the start of a file. A relative path counts from where scripts run."""

    name = "read_file"

    path: str

    def perform(self, bench: "LocalDriver") -> RawReply:
        path = Path(bench.directory or "", self.path).expanduser()
        if not path.is_file():  # reading a pipe or a device might never end
            raise BenchError(f"there is no file {self.path} on the bench")
        with path.open("rb") as file:
            return RawReply(data=file.read(MAX_FILE_BYTES), truncated=bool(file.read(1)))

    @property
    def only_reads(self) -> bool:
        return True
