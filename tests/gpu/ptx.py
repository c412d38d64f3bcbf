"""Reads a PTX module into steps for the machine. What it does not know, it refuses."""

import re

import numpy as np

from tests.gpu import machine
from tests.gpu.instructions import ROUNDINGS, TYPES, UnknownInstruction, meaning, native
from tests.gpu.machine import (
    BARRIER,
    BLOCK,
    BLOCKS,
    BRANCH,
    COMPUTE,
    EXIT,
    GLOBAL,
    LOAD,
    LOCAL,
    SHARED,
    STORE,
    THREAD,
    THREADS,
)

FUNCTION = re.compile(
    r"\.(?P<kind>entry|func)\s*(?:\((?P<results>[^)]*)\))?\s*(?P<name>[\w$]+)\s*"
    r"\((?P<parameters>[^)]*)\)(?P<directives>[^{;]*)\{(?P<body>.*?\n)\n\}",
    re.DOTALL,
)
VARIABLE = re.compile(
    r"\.(?P<space>global|shared|local|param)\s+(?:\.align \d+\s+)?\.(?P<type>\w+)\s+"
    r"(?P<name>[\w$]+)(?:\[(?P<count>\d+)\])?(?:\s*=\s*\{(?P<values>[^}]*)\})?"
)
STATEMENT = re.compile(r"[\s{}]*(?:(?P<label>[\w$]+):|(?:@(?P<guard>\S+)\s+)?(?P<text>[^;]+);)")
OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s]+")
SPACES = {"global": GLOBAL, "shared": SHARED, "local": LOCAL, "param": LOCAL}
SPECIAL = {
    f"%{name}.{axis}": first + (axis == "y")
    for name, first in (("tid", THREAD), ("ntid", THREADS), ("ctaid", BLOCK), ("nctaid", BLOCKS))
    for axis in "xy"
}


def members(operand):
    return re.findall(r"[^,\s{}()]+", operand)


class Kernel:
    """The one entry of a module, with the functions that it calls."""

    def __init__(self, ptx):
        self.steps = []
        self.registers = [0] * (1 + len(SPECIAL))  # their first values
        self.slots = {}  # (function, name) or a constant: its register
        self.addresses = {}  # of variables, by (function, name); the module's have no function
        self.sizes = {SHARED: 0, LOCAL: 0}
        self.tables = []  # the module's global variables
        self.scope = None

        ptx = re.sub(r"//.*", "", ptx)
        functions = sorted(FUNCTION.finditer(ptx), key=lambda function: function["kind"])
        for variable in VARIABLE.finditer(FUNCTION.sub("", ptx)):
            self.declare(variable)
        self.signatures = {}
        for function in functions:
            self.scope = function["name"]
            self.signatures[self.scope] = [
                [self.declare(variable) for variable in VARIABLE.finditer(function[part] or "")]
                for part in ("results", "parameters")
            ]
        self.name = functions[0]["name"]
        self.most_threads = int(re.search(r"\.maxntid (\d+)|$", ptx)[1] or 1024)
        for function in functions:
            self.read_function(function)
        self.steps = np.array(self.steps, np.int64)
        self.registers = np.array([r % 2**64 for r in self.registers], np.uint64).view(np.int64)

    def launch(self, grid, block, arguments, allocations, ends=2**62):
        """Run on 64-bit `arguments`, within the (start, stop) address ranges of `allocations`.

        Only so many blocks run at each of the grid's `ends`.
        """
        parameters = self.signatures[self.name][1]
        if [size for _, size in parameters] != [8] * len(arguments):
            raise machine.Fault(f"{len(arguments)} arguments for {len(parameters)} parameters")
        fits = grid[0] < 2**31 and grid[1] < 2**16 and block[0] * block[1] <= self.most_threads
        if not fits or min(*grid, *block) < 1:
            raise machine.Fault(f"invalid configuration: a grid {grid} of blocks {block}")
        local = np.full(self.sizes[LOCAL] // 8 + 1, -1, np.int64)
        local[[address // 8 for address, _ in parameters]] = arguments
        tables = [(table.ctypes.data, table.ctypes.data + table.nbytes) for table in self.tables]
        ranges = np.array([*allocations, *tables], np.int64).reshape(-1, 2)
        local, shared = local.view(np.uint8), self.sizes[SHARED]
        machine.run_grid(self.steps, self.registers, local, shared, ranges, grid, block, ends)

    def declare(self, variable):
        dtype, space = TYPES[variable["type"]], SPACES[variable["space"]]
        count = int(variable["count"] or 1)
        if space == GLOBAL:
            values = [int(value) for value in members(variable["values"] or "")]
            self.tables.append(np.zeros(count, dtype))
            self.tables[-1][: len(values)] = values
            address = self.tables[-1].ctypes.data
        else:
            address = -(-self.sizes[space] // 16) * 16
            self.sizes[space] = address + count * dtype.itemsize
        self.addresses[self.scope, variable["name"]] = address
        return address, count * dtype.itemsize

    def slot(self, key, first=0):
        if key not in self.slots:
            self.slots[key] = len(self.registers)
            self.registers.append(first)
        return self.slots[key]

    def register(self, operand):
        """The register that holds an operand. Constants and labels have registers too."""
        if isinstance(operand, int):
            return self.slot(operand, operand)
        if (key := (self.scope, operand)) in self.slots:
            return self.slots[key]
        if operand in SPECIAL:
            return SPECIAL[operand]
        if (address := self.addresses.get(key, self.addresses.get((None, operand)))) is not None:
            return self.register(address)
        if re.fullmatch(r"0[fd][0-9A-F]+", operand):
            return self.register(int(operand[2:], 16))
        if re.fullmatch(r"-?(\d+|0x[0-9A-Fa-f]+)U?", operand):
            return self.register(int(operand.rstrip("U"), 0))
        if not {operand, operand.rstrip("0123456789")} & self.declared:
            raise UnknownInstruction(f"operand {operand}")
        return self.slot(key)

    def step(self, kind, detail=0, *fields):
        self.steps.append([kind, detail, *fields, *[0] * (5 - len(fields))])

    def compute(self, opcode, *operands):
        if len(operands) != 1 + len(meaning(opcode)[0]):
            raise UnknownInstruction(f"{opcode} with {len(operands)} operands")
        self.step(COMPUTE, native(opcode), *map(self.register, operands))

    def jump(self, target):
        self.step(BRANCH, 1, target, self.register(1))

    def read_function(self, function):
        self.scope, body = function["name"], function["body"]
        self.declared = {"_", "#", "#sum", "#carry", *re.findall(r"([\w$]+):", body)}
        self.registers[self.slot((self.scope, "#start"))] = len(self.steps)
        for statement in STATEMENT.finditer(body):
            text, guard = statement["text"], statement["guard"]
            if statement["label"]:
                self.registers[self.register(statement["label"])] = len(self.steps)
            elif text.startswith(".reg"):
                self.declared.update(members(re.sub(r"\.\w+|<\d+>", "", text)))
            elif variable := VARIABLE.match(text):
                self.declare(variable)
            elif not text.startswith(".pragma"):
                if guard:
                    skip = self.slot(("after", len(self.steps)))
                    self.step(BRANCH, int(guard[0] == "!"), skip, self.register(guard.lstrip("!")))
                opcode, *operands = OPERAND.findall(text)
                self.read_instruction(opcode, operands)
                if guard:
                    self.registers[skip] = len(self.steps)

    def read_instruction(self, opcode, operands):
        words = opcode.split(".")
        match words:
            case ["bra"] | ["bra", "uni"]:
                self.jump(self.register(operands[0]))
            case ["ret"] if self.scope == self.name:
                self.step(EXIT)
            case ["ret"]:
                self.jump(self.slot((self.scope, "#return")))
            case ["call"] | ["call", "uni"]:
                self.read_call(*operands)
            case ["bar" | "barrier", "sync"] if operands == ["0"]:
                self.step(BARRIER)
            case ["shfl", "sync", "down", "b32"]:
                target, source, distance, *lanes = operands
                fields = target.split("|")[0], source, distance, *lanes
                self.step(machine.SHUFFLE, 0, *map(self.register, fields))
            case ["ld", space, *rest] if space in SPACES:
                self.read_access(LOAD, SPACES[space], rest, *operands)
            case ["st", space, *rest] if space in SPACES:
                self.read_access(STORE, SPACES[space], rest, *reversed(operands))
            case ["cvta", *_, "u64"]:  # generic accesses are refused, so the space never matters
                self.compute("mov.u64", *operands)
            case ["mov", kind] if "{" in operands[0] + operands[1]:
                self.read_packing(kind, *map(members, operands))
            case _ if "cc" in words or words[0] in ("addc", "subc", "madc"):
                self.read_carrying(words, *operands)
            case _ if mode := next((w for w in words if w in ("rz", "rm", "rp")), None):
                self.compute("set_rounding.u32", "#", ROUNDINGS[mode])
                self.compute(opcode, *operands)
                self.compute("set_rounding.u32", "#", ROUNDINGS["rn"])
            case _:
                self.compute(opcode, *operands)

    def read_access(self, kind, space, modifiers, values, address):
        *modifiers, name = modifiers
        if not set(modifiers) <= {"nc", "v2", "v4"}:
            raise UnknownInstruction(f"an access with {modifiers}")
        dtype, values = TYPES[name], members(values)
        base, _, offset = address.strip("[]").partition("+")
        self.compute("mov.b64", "#", base)  # a load may replace its own address
        for i, value in enumerate(values):
            fields = map(self.register, (value, "#", int(offset or 0) + i * dtype.itemsize))
            alignment = dtype.itemsize * (1 if i else len(values))
            self.step(kind, space, *fields, dtype.itemsize, alignment)
            if kind == LOAD and dtype.kind == "i":
                self.compute(f"cvt.s64.{name}", value, value)

    def read_call(self, results, name, arguments):
        def copy(target, source, size):
            for at in range(0, size, 4):
                self.step(LOAD, LOCAL, *map(self.register, ("#", source, at)), 4, 4)
                self.step(STORE, LOCAL, *map(self.register, ("#", target, at)), 4, 4)

        returned, parameters = self.signatures[name]
        for argument, (address, size) in zip(members(arguments), parameters, strict=True):
            copy(address, argument, size)
        back = self.register(len(self.steps) + 2)
        self.step(COMPUTE, native("mov.b64"), self.slot((name, "#return")), back)
        self.jump(self.slot((name, "#start")))
        for result, (address, size) in zip(members(results), returned, strict=True):
            copy(result, address, size)

    def read_packing(self, kind, targets, sources):
        width = 8 * TYPES[kind].itemsize // max(len(targets), len(sources))
        self.compute("mov.b64", "#", sources[0])
        for i, source in enumerate(sources[1:], 1):
            self.compute("bfi.b64", "#", source, "#", i * width, width)
        for i, target in enumerate(targets):
            self.compute("shr.b64", target, "#", i * width)

    def read_carrying(self, words, target, *sources):
        """Extended-precision add, sub and mad, with a 32-bit limb held in 64 bits."""
        name, kind = words[0][:3], words[-1]
        if kind not in ("u32", "s32") or name not in ("add", "sub", "mad"):
            raise UnknownInstruction(".".join(words))
        if name == "mad":
            self.compute(f"mul.{words[1]}.{kind}", "#sum", *sources[:2])
            sources = "#sum", sources[2]
        self.compute("cvt.u64.u32", "#sum", sources[0])
        self.compute("cvt.u64.u32", "#", sources[1])
        for term in ("#", "#carry") if words[0] != name else ("#",):
            self.compute("sub.u64" if name == "sub" else "add.u64", "#sum", "#sum", term)
        if "cc" in words:
            self.compute("bfe.u64", "#carry", "#sum", 32, 1)
        self.compute("mov.u32", target, "#sum")
