"""Which level each step needs, and so which macro and how many pops, as a file is reshaped."""

from bisect import bisect_left

from scenario.languages.c.macros import NEXT, POP, PUSH, STEP, SUBSTEP, level_after, plain_macro


class Stack:
    """Follows the new file as the reader will: a step is under the last one of a lower level."""

    def __init__(self, depth: int) -> None:
        self.above = list(range(1, depth + 1))  # the levels of the last step and of its parents
        self.level = 0  # of TE's log, which only macros move
        self.pushes = 0  # not yet popped

    def pass_over(self, macro: str) -> None:
        """Note a call that stays in the file."""
        self.level = level_after(macro, self.level)
        self.pushes = {PUSH: self.pushes + 1, NEXT: self.pushes, POP: max(self.pushes - 1, 0)}.get(
            macro, 0
        )

    def comment(self, depth: int, own: int) -> int:
        """Choose the level of a step in a comment. It keeps its `own` if that still fits."""
        level = own if own and self._fits(own, depth) else self._level_for(depth)
        self.above[depth - 1 :] = [level]
        return level

    def macro(self, depth: int, own: str, spare_pops: int) -> tuple[str, int]:
        """Choose a step's macro, its `own` if that still fits, and the pops to go before it.

        Fewer pops than none are pushes, for a step under one that TE does not log.
        """
        level = self._level_for(depth)
        pops, macro = plain_macro(self.level, level)
        pops = self.level + 1 - level if macro == PUSH else pops
        usable = max(min(spare_pops, self.pushes - (own != PUSH)), 0)
        for count in range(usable + 1) if own else ():
            if self._fits(self._logged_at(own, count), depth):
                pops, macro = count, own
        if macro in (STEP, SUBSTEP):
            pops = self.pushes
        self.above[depth - 1 :] = [self._logged_at(macro, pops)]
        for call in (*[POP] * pops, *[PUSH] * -pops, macro):
            self.pass_over(call)
        return macro, pops

    def _logged_at(self, macro: str, pops: int) -> int:
        level = self.level - pops
        return max(level if macro == POP else level_after(macro, level), 1)

    def _fits(self, level: int, depth: int) -> bool:
        return bisect_left(self.above, level) + 1 == depth

    def _level_for(self, depth: int) -> int:
        return self.above[depth - 2] + 1 if depth > 1 else 1
