"""Which macro each step needs, and how many pops go before it, as a file is reshaped."""

from scenario.languages.c.macros import NEXT, POP, PUSH, STEP, SUBSTEP, level_after, plain_macro

_ABOVE = {PUSH: -1, NEXT: 0, POP: 1}  # where the level must stand, from the step's own depth


class Stack:
    def __init__(self) -> None:
        self.level = 0  # as the reader will count it
        self.depth = 0  # of the last step
        self.pushes = 0  # not yet popped

    def pass_over(self, macro: str) -> None:
        """A textless call that stays in the file."""
        self.level = level_after(macro, self.level)
        if macro == PUSH:
            self.pushes += 1
        elif macro != NEXT:
            self.pushes = 0

    def step(self, depth: int, own: str, spare_pops: int) -> tuple[str, int]:
        """The macro and the pops for the next step. It keeps its `own` macro if that still fits."""
        pops, macro = plain_macro(self.level, depth)
        if own in _ABOVE:
            needed = self.level - (depth + _ABOVE[own])
            poppable = self.pushes if own == PUSH else self.pushes - 1
            if 0 <= needed <= min(spare_pops, poppable):
                pops, macro = needed, own
        elif own and min(level_after(own, 0), self.depth + 1) == depth:
            macro = own
        if macro in (STEP, SUBSTEP):
            pops = self.pushes
        self.pushes = max(self.pushes - pops - _ABOVE.get(macro, 0), 0)
        self.level = self.depth = depth
        return macro, pops
