"""Who works a bench's shift: a process of its own, here or on a Dask worker."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from scenario.run.host.process import Host, HostDied
from scenario.run.python.threads import runaways
from scenario.run.schedule.station import Shift, Station
from scenario.run.schedule.work_queue import Desk


class Server(Protocol):
    """Works one shift."""

    def serve(self, desk: Desk) -> None: ...
    def interrupt(self) -> None: ...


class HostedServer:
    """Works a shift in a host. After a case that crashes or spoils that, a new one goes on."""

    def __init__(self, shift: Shift, **shortcuts: Callable[..., object]) -> None:
        self._start = partial(Host, partial(_work, shift), shift.masker, **shortcuts)
        self.host = self._start()

    def serve(self, desk: Desk) -> None:
        while self._ends_early(desk) and desk.has_work():
            self.host = self._start()

    def interrupt(self) -> None:
        self.host.interrupt()

    def _ends_early(self, desk: Desk) -> bool:
        try:
            return bool(self.host.attend(desk))
        except HostDied as death:
            if death.killed or not desk.drop(str(death)):
                desk.lose(str(death))
            return True


def _work(shift: Shift, desk: Desk) -> bool:
    """Work until the shift is over, or a case leaves a thread that must die with this process."""
    runaways.clear()  # a forked process has none of its parent's threads
    station, fault = Station(shift, desk), None
    try:
        while not runaways and station.work_one():
            pass
    except BaseException as error:
        fault = error
    station.close()
    if fault:
        raise fault
    return bool(runaways)
