"""Decode the text of a PTX kernel into the instructions that scheduler.c runs."""

import ctypes
import re

PLAIN, BRANCH, RETURN, COLLECTIVE, WARP_BARRIER, BARRIER = range(6)
COLLECTIVES = ("shfl", "redux", "vote", "ldmatrix", "mma")
SPECIAL_REGISTERS = ("%tid.x", "%laneid", "%ctaid.x", "%nctaid.x")
NEVER_SET = 0xA5A5A5A5A5A5A5A5
# The default rounding, hints to caches, and what the number of operands says anyway.
WITHOUT_EFFECT = re.compile(r"rn|sync|aligned|uni|full|approx|nc|ca|cg|gpu|cta|sys|relaxed|acq_rel|L[12]::.*|[vx]\d")


class Instruction(ctypes.Structure):
    _fields_ = (
        ("execute", ctypes.c_void_p),
        ("offset", ctypes.c_int64),
        ("kind", ctypes.c_int),
        ("guard", ctypes.c_int),
        ("guard_value", ctypes.c_int),
        ("count", ctypes.c_int),
        ("operands", ctypes.c_int * 16),
    )


class Layout(ctypes.Structure):
    _fields_ = (
        ("instructions", ctypes.POINTER(Instruction)),
        ("initial", ctypes.POINTER(ctypes.c_uint64)),
        ("register_count", ctypes.c_int),
    )


class Kernel:
    def __init__(self, ptx, library):
        self.library = library
        self.files = dict(re.findall(r'\.file\s+(\d+)\s+"(.*?)"', ptx))
        head, body = re.search(r"\.entry(.*?)\{(.*?)(?:^\s*\.(?:file|section)\b|\Z)", ptx, re.DOTALL | re.M).groups()
        self.parameters = re.findall(r"\w+_param_\d+", head)
        self.registers = dict.fromkeys(SPECIAL_REGISTERS, 0)  # with their initial values
        self.numbers = {name: number for number, name in enumerate(self.registers)}
        self.statements = []
        self.places = []  # in the Python source
        self.labels = {}
        self._split(body)
        instructions = (Instruction * len(self.statements))(*map(self._decode, self.statements))
        initial = (ctypes.c_uint64 * len(self.registers))(*self.registers.values())
        self.layout = Layout(instructions, initial, len(initial))

    def _split(self, body):
        place = "?"
        for line in re.sub(r"//.*", "", body).splitlines():
            if location := re.match(r"\s*\.loc\s+(\d+)\s+(\d+)", line):
                place = f"{self.files[location[1]]}:{location[2]}"
            elif label := re.fullmatch(r"\s*([$\w]+):\s*", line):
                self.labels[label[1]] = len(self.statements)
            else:
                for statement in line.split(";"):
                    statement = statement.lstrip("{} \t").rstrip()
                    if statement and not statement.startswith("."):
                        self.statements.append(statement)
                        self.places.append(place)

    def _decode(self, statement):
        negated, guard, opcode, rest = re.match(r"(?:@(!?)(\S+)\s+)?(\S+)\s*(.*)", statement).groups()
        instruction = Instruction(guard=self._register(guard) if guard else -1, guard_value=not negated)
        operation = opcode.partition(".")[0]
        if operation == "bra":
            instruction.kind = BRANCH
            instruction.offset = self.labels[rest]
        elif operation in ("ret", "exit"):
            instruction.kind = RETURN
        elif operation in ("bar", "barrier"):
            instruction.kind = WARP_BARRIER if ".warp" in opcode else BARRIER
        else:
            instruction.kind = COLLECTIVE if operation in COLLECTIVES else PLAIN
            instruction.execute = self._function(opcode, rest)
            if offset := re.search(r"\+\s*(-?\w+)\s*\]", rest):
                instruction.offset = int(offset[1], 0)
            operands = re.findall(r"[-%$\w.]+", re.sub(r"\+[^\]]*\]", "", rest))
            instruction.count = len(operands)
            instruction.operands[: len(operands)] = [self._register(operand) for operand in operands]
        return instruction

    def _function(self, opcode, operands):
        parts = [part for part in opcode.replace("::cta", "").split(".") if not WITHOUT_EFFECT.fullmatch(part)]
        if parts[0] == "mov" and re.search(r"\{.*,.*\}", operands):
            parts[0] = "unpack" if operands.startswith("{") else "pack"
        if parts[0] == "cvta":
            parts = ["mov", parts[-1]]
        if parts[0] == "sqrt":
            parts = [parts[0], parts[-1]]
        name = "_".join(re.sub(r"^b(\d+)$", r"u\1", part) for part in parts)
        if not hasattr(self.library, name):
            raise NotImplementedError(f"instructions.c lacks {name}, for `{opcode} {operands}`")
        return ctypes.cast(getattr(self.library, name), ctypes.c_void_p)

    def _register(self, operand):
        if operand not in self.numbers:
            self.numbers[operand] = len(self.registers)
            self.registers[operand] = self._initial_value(operand)
        return self.numbers[operand]

    def _initial_value(self, operand):
        if re.fullmatch(r"0[fd][0-9A-Fa-f]{8,}", operand):
            return int(operand[2:], 16)
        if re.match(r"-?\d", operand):
            return int(operand.rstrip("U"), 0) % 2**64
        if operand in self.parameters:
            return self.parameters.index(operand)
        if operand == "global_smem":
            return 0
        if "." in operand:
            raise NotImplementedError(f"the virtual GPU lacks the special register {operand}")
        return NEVER_SET
