"""Count what the kernels' inner loops do, from a listing of their machine code."""

import collections
import re
from collections.abc import Iterator
from typing import NamedTuple

LINE = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+\s+)?([A-Z][\w.]*)([^;]*);")
# Arithmetic on doubles, and conversions to or from 64 bits, which run on the same unit.
FP64 = re.compile(r"D(?:ADD|MUL|FMA|SETP|MNMX)|(?:F2F|F2I|I2F|FRND|MUFU)\S*64")
LOAD = re.compile(r"LDG?\b")
STORE = re.compile(r"ST[SG]?\b")
FLOAT_DIVISION = "FCHK"
SHAP_STACK_CELLS = 13


class Instruction(NamedTuple):
    address: int
    name: str
    target: int | None  # of a branch
    always: bool


def instructions(code: str) -> Iterator[Instruction]:
    for address, guard, name, operands in LINE.findall(code):
        target = re.search(r"0x[0-9a-f]+", operands) if name.startswith("BRA") else None
        always = not guard and "," not in operands and "." not in name
        yield Instruction(int(address, 16), name, int(target[0], 16) if target else None, always)


def loops(code: str) -> list[list[Instruction]]:
    """Each runs from the target of a backward branch to the last such branch. Smallest first."""
    listing = list(instructions(code))
    ends = {i.target: i.address for i in listing if i.target is not None and i.target < i.address}
    found = [[i for i in listing if first <= i.address <= last] for first, last in ends.items()]
    return sorted(found, key=len)


def count(loop: list[Instruction], kind: re.Pattern[str]) -> int:
    return sum(kind.match(i.name) is not None for i in loop)


def shortest_rating(loop: list[Instruction]) -> int | None:
    """The fewest instructions on a way round the loop that loads a cell and divides floats."""
    place = {i.address: at for at, i in enumerate(loop)}
    queue = collections.deque([(0, False, False, 1)])
    seen = set()
    while queue:
        at, loaded, divided, length = queue.popleft()
        own = loop[at]
        loaded, divided = (
            loaded or bool(LOAD.match(own.name)),
            divided or own.name == FLOAT_DIVISION,
        )
        following = [] if own.target is not None and own.always else [at + 1]
        if own.target in place:
            following.append(place[own.target])
        if 0 in following and loaded and divided:
            return length
        for step in following:
            if 0 < step < len(loop) and (step, loaded, divided) not in seen:
                seen.add((step, loaded, divided))
                queue.append((step, loaded, divided, length + 1))
    return None


def threshold_instructions(code: str) -> int | None:
    """In the search's cheapest loop that rates thresholds in floats."""
    lengths = (shortest_rating(loop) for loop in loops(code) if count(loop, FP64) == 0)
    return min(filter(None, lengths), default=None)


def row_fp64(code: str) -> int | None:
    """In the loop that has the most, on any of its branches."""
    return max((count(loop, FP64) for loop in loops(code)), default=None)


def node_fp64(code: str) -> int | None:
    """In the tour's loop over nodes, which fills a frame of the stack, on any of its branches."""
    tours = (loop for loop in loops(code) if count(loop, STORE) >= SHAP_STACK_CELLS)
    return next((count(loop, FP64) for loop in tours), None)
