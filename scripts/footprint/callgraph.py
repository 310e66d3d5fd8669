"""The deepest stack of each function of a Thumb image, from its disassembly."""

import re
import subprocess
from dataclasses import dataclass, field
from itertools import filterfalse

BRANCH = re.compile(r"(bl|b|cbn?z)(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(\.[nw])?$")


@dataclass(eq=False)
class Function:
    name: str
    address: int
    frame: int = 0
    calls: set = field(default_factory=set)
    # Reached after the frame is given back.
    tail_calls: set = field(default_factory=set)
    calls_pointer: bool = False


def objdump(*arguments):
    return subprocess.check_output(["arm-none-eabi-objdump", *arguments], text=True)


def stack_change(operation, operands):
    """The bytes that an instruction takes from the stack, or less than 0 if it gives some back."""
    is_list = operation.startswith(("push", "pop")) or operands.startswith("sp!, {")
    if is_list:
        return 4 * len(operands.split("{")[1].split(",")) * (1 if operation[:2] in ("pu", "st") else -1)
    if match := re.search(r"\[sp, #(-?\d+)\]!|\[sp\], #(-?\d+)", operands):
        return -int(match[1] or match[2])
    if operation.startswith(("sub", "add")) and operands.startswith("sp,"):
        match = re.fullmatch(r"sp, (?:sp, )?#(\d+)", operands)
        if not match:
            raise ValueError(f"a frame of unknown size: {operation} {operands}")
        return int(match[1]) * (1 if operation.startswith("sub") else -1)
    return 0


def read_body(function, instructions, containing):
    depth, has_released = 0, False
    for operation, operands in instructions:
        change = stack_change(operation, operands)
        # An epilogue is followed by other paths, on which the frame is still there. Saving lr
        # around a call of outlined code is the one use of the stack that ends in the middle.
        if change > 0 or operands.startswith("lr, [sp], #"):
            depth += change
        function.frame = max(function.frame, depth)
        if branch := BRANCH.match(operation):
            address = re.search(r"(\w+) <", operands)
            if not address:
                raise ValueError(f"a branch to an unknown place: {operation} {operands}")
            target = containing(int(address[1], 16))
            is_call = branch[1] == "bl"
            if is_call or target is not function:
                is_tail = not is_call and has_released
                (function.tail_calls if is_tail else function.calls).add(target)
        elif operation.startswith(("blx", "bx")) and (operands != "lr" or operation[1] == "l"):
            function.calls_pointer = True
        has_released = change < 0 and "lr" in operands


def functions(image):
    """Every function of the image, by its address."""
    bodies: dict[Function, list[tuple[str, str]]] = {}
    for line in objdump("-d", "-C", "--no-show-raw-insn", image).splitlines():
        if match := re.fullmatch(r"(\w+) <(.*)>:", line):
            body = bodies[Function(match[2], int(match[1], 16))] = []
        elif match := re.match(r" *\w+:\t([a-z][\w.]*)\t([^@;]*)", line):
            body.append((match[1], match[2].strip()))
    found = {function.address: function for function in bodies}

    def containing(address):
        return found.get(address) or found[max(start for start in found if start < address)]

    for function, body in bodies.items():
        read_body(function, body, containing)
    # Outlined code is a piece of each function that calls it, and so is its use of a pointer.
    outlined = {f for f in bodies if f.calls_pointer and f.name.startswith("OUTLINED")}
    for function in bodies:
        uses_outlined = bool(outlined & (function.calls | function.tail_calls))
        function.calls_pointer = function not in outlined and (function.calls_pointer or uses_outlined)
    return found


def addresses_taken(archive):
    """For each section of the archive, the names of those whose address it takes."""
    pattern = r"R_ARM_(?:ABS32|THM_MOVW_ABS_NC) +(\S+)"
    tables = objdump("-r", archive).split("RELOCATION RECORDS FOR [")[1:]
    taken: dict[str, set[str]] = {}
    for table in tables:
        for name in re.findall(pattern, table):
            # A function and a constant are each named after their section.
            sections = {name, ".text." + name, ".rodata." + name}
            taken.setdefault(table.split("]")[0], set()).update(sections)
    return taken


def reachable(start):
    seen, due = set(), [start]
    while due:
        function = due.pop()
        if function not in seen:
            seen.add(function)
            due += function.calls | function.tail_calls
    return seen


def is_c_api(function):
    return re.fullmatch(r"rebeca_\w+|<?rebeca::.*", function.name)


def calls_only_firmware(function):
    """Its pointer is the callback of the lock, or of events."""
    return re.search(r"rebeca::bare::(Bare::lock|Bare::tell|Locked)\b", function.name)


class Stacks:
    """`takers` has, for each function, those whose address it takes.

    The core only ever passes a function down, so a pointer is called below where it was taken.
    The C API also keeps some, for any of its own functions to call.
    """

    def __init__(self, takers):
        self.pointed_to: dict[Function, set[Function]] = {}
        for taker, targets in takers.items():
            callers = reachable(taker).union(*map(reachable, targets))
            if is_c_api(taker):
                callers |= set(filter(is_c_api, takers))
            for caller in filterfalse(calls_only_firmware, callers):
                self.pointed_to.setdefault(caller, set()).update(targets)
        self.known = {}

    def deepest(self, function, path=(), followed=frozenset()):
        """The bytes, and the chain of calls that takes them."""
        if function in path:
            raise ValueError(f"{function.name} is recursive")
        key = function, followed
        if key not in self.known:
            path = (*path, function)
            # A `bl` within a function is a far jump, or a part of libgcc's hand-written code.
            inner = [(function.frame, f, path, followed) for f in function.calls - {function}]
            inner += [(0, f, path, followed) for f in function.tail_calls]
            # The core has no recursion, so no pointer leads back, or is followed twice on one path.
            for callee in self.pointed_to.get(function, ()) if function.calls_pointer else ():
                if callee not in followed and function not in reachable(callee):
                    inner.append((function.frame, callee, (), followed | {callee}))
            found = [(function.frame, [function])]
            for held, *call in inner:
                size, chain = self.deepest(*call)
                found.append((held + size, [function, *chain]))
            self.known[key] = max(found, key=lambda item: (item[0], item[1][-1].address))
        return self.known[key]
