"""A vector register as a numba value, with the arithmetic of a number.

LLVM's own vectoriser serves long loops, but ours are a batch long and often shorter than its
unrolled body. A plain number that meets ``Lanes`` takes their float type.
"""

import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, SupportsIndex, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.codegen import get_host_cpu_features
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..._typing import Array


def _register_bytes() -> int:
    """Follow the processor that numba compiles for. ARM does well with its registers in pairs."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    if "+avx512f" in features:
        return 64
    return 16 if config.CPU_NAME == "generic" or "-avx," in features else 32


BYTES = _register_bytes()
PAD = BYTES // 4  # a multiple of this many numbers is whole vectors of either float type
CACHE_LINE = 64
LINE = CACHE_LINE // 4  # a multiple of this many is whole cache lines
_ZERO = cgutils.intp_t(0)


class Lanes(Protocol):
    """The look of a vector to a type checker. A comparison gives lanes of flags."""

    def __add__(self, other: Value) -> Lanes: ...
    def __radd__(self, other: float) -> Lanes: ...
    def __sub__(self, other: Value) -> Lanes: ...
    def __rsub__(self, other: float) -> Lanes: ...
    def __mul__(self, other: Value) -> Lanes: ...
    def __rmul__(self, other: float) -> Lanes: ...
    def __truediv__(self, other: Value) -> Lanes: ...
    def __rtruediv__(self, other: float) -> Lanes: ...
    def __lt__(self, other: Value) -> bool: ...
    def __gt__(self, other: Value) -> bool: ...
    def __eq__(self, other: object) -> bool: ...
    def __neg__(self) -> Lanes: ...
    def __abs__(self) -> Lanes: ...


type Value = Lanes | float
type Index = int | tuple[SupportsIndex, int]


class LanesType(types.Type):  # type: ignore[misc]
    """numba's type for a register of floats, or for the flags from comparing two."""

    def __init__(self, dtype: types.Float, flags: bool = False, size: int = BYTES) -> None:
        self.dtype, self.size, self.count = dtype, size, 8 * size // dtype.bitwidth
        real = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.vector = ir.VectorType(ir.IntType(1) if flags else real, self.count)
        super().__init__(f"Lanes({dtype}, flags={flags}, size={size})")


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


class Emitter(ir.IRBuilder):  # type: ignore[misc]
    """What the primitives need besides LLVM's instructions; ``types`` are their arguments'."""

    def __init__(self, context: BaseContext, builder: ir.IRBuilder, signature: Signature) -> None:
        self.__dict__ = builder.__dict__  # so that both stand at the same instruction
        self.numba, self.types = context, signature.args

    def splat(self, value: ir.Value, count: int) -> ir.Value:
        """Copy a number into every lane."""
        empty = ir.Constant(ir.VectorType(value.type, count), None)
        return self.mix(self.insert_element(empty, value, cgutils.int32_t(0)), empty, [0] * count)

    def mix(self, first: ir.Value, second: ir.Value, lanes: Sequence[int]) -> ir.Value:
        """Choose lanes from two vectors laid end to end."""
        choice = ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), list(lanes))
        return self.shuffle_vector(first, second, choice)

    def llvm(self, name: str, *vectors: ir.Value) -> ir.Value:
        """Call one of LLVM's functions on vectors."""
        kind = vectors[0].type
        suffix = f"v{kind.count}{kind.element.intrinsic_name}"
        shape = ir.FunctionType(kind, [kind] * len(vectors))
        function = cgutils.get_or_insert_function(self.module, shape, f"llvm.{name}.{suffix}")
        return self.call(function, vectors)

    def array(self, position: int, value: ir.Value) -> Any:
        """Open the array that is argument ``position``."""
        return self.numba.make_array(self.types[position])(self.numba, self, value)

    def address(self, position: int, value: ir.Value, index: list[ir.Value], count: int = 1) -> Any:
        """Point at ``count`` neighbouring elements, checking them under ``NUMBA_BOUNDSCHECK``."""
        array, kind = self.array(position, value), self.types[position]
        if self.numba.enable_boundscheck:
            last = [*index[:-1], self.add(index[-1], index[-1].type(count - 1))]
            cgutils.get_item_pointer(self.numba, self, kind, array, last, boundscheck=True)
        if count == 1:
            return cgutils.get_item_pointer(self.numba, self, kind, array, index)
        row = cgutils.get_item_pointer(self.numba, self, kind, array, [*index[:-1], _ZERO])
        vector = ir.VectorType(self.numba.get_value_type(kind.dtype), count)
        return self.bitcast(self.gep(row, index[-1:]), vector.as_pointer())

    def vector_at(
        self, position: int, value: ir.Value, index: list[ir.Value], count: int
    ) -> ir.Value:
        """Load ``count`` neighbouring elements."""
        kind = ir.VectorType(self.numba.get_value_type(self.types[position].dtype), count)
        place = self.address(position, value, index, count)
        return self.load(self.bitcast(place, kind.as_pointer()), align=1)

    def total(self, x: ir.Value) -> ir.Value:
        """Sum the lanes."""
        while (half := x.type.count // 2) >= 1:
            x = self.fadd(self.mix(x, x, range(half)), self.mix(x, x, range(half, 2 * half)))
        return self.extract_element(x, cgutils.int32_t(0))

    @contextmanager
    def each(self, start: ir.Value, stop: ir.Value, step: int = 1) -> Iterator[ir.Value]:
        """Loop over a range that is not empty. Unrolling would only slow a short loop down."""
        before, body = self.block, self.append_basic_block()
        self.branch(body)
        self.position_at_end(body)
        index = self.phi(start.type)
        yield index
        following, after = self.add(index, index.type(step)), self.append_basic_block()
        index.add_incoming(start, before)
        index.add_incoming(following, self.block)
        hint = self.module.add_metadata(["llvm.loop.unroll.disable"])
        name = self.module.add_metadata([body.name, hint])
        name.operands = name, hint  # LLVM wants a loop's name to begin with itself
        self.cbranch(self.icmp_signed("<", following, stop), body, after).metadata["llvm.loop"] = (
            name
        )
        self.position_at_end(after)

    def as_lanes(self, values: Sequence[ir.Value], first: int = 0) -> list[ir.Value]:
        """Return the arguments from ``first`` on as vectors of one type."""
        lanes = _lanes_among(*self.types)
        return [
            value
            if isinstance(kind, LanesType)
            else self.splat(self.numba.cast(self, value, kind, lanes.dtype), lanes.count)
            for value, kind in zip(values[first:], self.types[first:], strict=True)
        ]


type Emit = Callable[..., ir.Value | None]


def _lanes_among(*kinds: types.Type) -> LanesType:
    return lanes_like(next(kind for kind in kinds if isinstance(kind, LanesType)))


def _lowering(emit: Emit) -> Callable[..., ir.Value]:
    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Any) -> Any:
        result = emit(Emitter(context, builder, signature), *args)
        return context.get_dummy_value() if result is None else result

    return lower


def primitive(result: Callable[..., types.Type], emit: Emit) -> Callable[..., Any]:
    """Make a function for compiled code: ``result`` gives its type, and ``emit`` its body."""

    def define(_: object, *kinds: types.Type) -> tuple[Signature, Callable[..., ir.Value]]:
        return result(*kinds)(*kinds), _lowering(emit)

    # numba reads the number of arguments from the signature.
    define.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
    return cast("Callable[..., Any]", intrinsic(define))


def _binary(operators: Sequence[object], instruction: str, *condition: str) -> None:
    def result(a: types.Type, b: types.Type) -> LanesType | None:
        if isinstance(a, LanesType) or isinstance(b, LanesType):
            lanes = _lanes_among(a, b)
            return LanesType(lanes.dtype, bool(condition), lanes.size)
        return None

    def emit(to: Emitter, *values: ir.Value) -> ir.Value:
        return getattr(to, instruction)(*condition, *to.as_lanes(values))

    for function in operators:
        type_callable(function)(lambda _: result)
        for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            lower_builtin(function, *kinds)(_lowering(emit))


def _unary(function: object, emit: Emit) -> None:
    type_callable(function)(lambda _: lambda a: a if isinstance(a, LanesType) else None)
    lower_builtin(function, LanesType)(_lowering(emit))


_binary([operator.add, operator.iadd], "fadd")
_binary([operator.sub, operator.isub], "fsub")
_binary([operator.mul, operator.imul], "fmul")
_binary([operator.truediv], "fdiv")
_binary([operator.lt], "fcmp_ordered", "<")
_binary([operator.gt], "fcmp_ordered", ">")
_binary([operator.eq], "fcmp_ordered", "==")
_unary(operator.neg, lambda to, x: to.fneg(x))
_unary(abs, lambda to, x: to.llvm("fabs", x))


def _index(to: Emitter, index: ir.Value) -> list[ir.Value]:
    return list(cgutils.unpack_tuple(to, index)) if to.types[0].ndim > 1 else [index]


def _load(to: Emitter, array: ir.Value, index: ir.Value) -> ir.Value:
    return to.vector_at(0, array, _index(to, index), LanesType(to.types[0].dtype).count)


def _line_of(array: types.Array, _: types.Type) -> LanesType:
    return LanesType(array.dtype, size=CACHE_LINE)


def _load_line(to: Emitter, array: ir.Value, index: ir.Value) -> ir.Value:
    return to.vector_at(0, array, _index(to, index), _line_of(*to.types).count)


def _load_wide(to: Emitter, array: ir.Value, index: ir.Value) -> ir.Value:
    wide = LanesType(types.float64)
    x = to.vector_at(0, array, _index(to, index), wide.count)
    return x if x.type == wide.vector else to.fpext(x, wide.vector)


def _store(to: Emitter, array: ir.Value, index: ir.Value, x: ir.Value) -> None:
    pointer = to.address(0, array, _index(to, index), x.type.count)
    wanted = ir.VectorType(to.numba.get_value_type(to.types[0].dtype), x.type.count)
    if isinstance(to.types[0].dtype, types.Integer):
        x = to.fptosi(x, wanted)
    elif wanted != x.type:
        x = (to.fpext if to.types[2].dtype.bitwidth == 32 else to.fptrunc)(x, wanted)
    to.store(x, pointer, align=1)


def _full(to: Emitter, like: ir.Value, value: ir.Value) -> ir.Value:
    lanes = lanes_like(*to.types)
    return to.splat(to.numba.cast(to, value, to.types[1], lanes.dtype), lanes.count)


def _where(to: Emitter, flags: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    return to.select(flags, *to.as_lanes([flags, a, b], first=1))


def _keep_first(to: Emitter, x: ir.Value, count: ir.Value) -> ir.Value:
    numbers = ir.Constant(ir.VectorType(cgutils.int32_t, x.type.count), list(range(x.type.count)))
    kept = to.icmp_signed("<", numbers, to.splat(to.trunc(count, cgutils.int32_t), x.type.count))
    return to.select(kept, x, ir.Constant(x.type, None))


def _limit(condition: str) -> Emit:
    def emit(to: Emitter, x: ir.Value, limit: ir.Value) -> ir.Value:
        x, limit = to.as_lanes([x, limit])
        return to.select(to.fcmp_ordered(condition, x, limit), limit, x)

    return emit


def _shift_bits(to: Emitter, x: ir.Value, left: bool) -> ir.Value:
    """Move a float's bits by the width of its mantissa."""
    width = to.types[0].dtype.bitwidth
    whole = ir.VectorType(ir.IntType(width), x.type.count)
    distance = ir.Constant(whole, [23 if width == 32 else 52] * whole.count)
    moved = (to.shl if left else to.lshr)(to.bitcast(x, whole), distance)
    if left:
        return to.bitcast(moved, x.type)
    return to.sitofp(to.trunc(moved, ir.VectorType(cgutils.int32_t, whole.count)), x.type)


def lanes_like(first: types.Type, *_: types.Type) -> LanesType:
    """Give the type of a primitive that returns lanes of its first argument's floats."""
    return LanesType(first.dtype, size=first.size if isinstance(first, LanesType) else BYTES)


def nothing(*_: types.Type) -> types.Type:
    """Give the type of a primitive that returns nothing."""
    return types.void


# Memory. The lanes are neighbours along the last axis, whose stride must be one element.
load: Callable[[Array, Index], Lanes] = primitive(lanes_like, _load)
load_wide: Callable[[Array, Index], Lanes] = primitive(
    lambda *_: LanesType(types.float64), _load_wide
)
# A cache line, which may take several registers: their work overlaps, and shares its addressing.
load_line: Callable[[Array, Index], Lanes] = primitive(_line_of, _load_line)
store: Callable[[Array, Index, Lanes], None] = primitive(nothing, _store)
# These two take the float type from an array or from other lanes.
full: Callable[[Array | Lanes, float], Lanes] = primitive(lanes_like, _full)
lane_count: Callable[[Array | Lanes], int] = primitive(
    lambda _: types.intp, lambda to, like: cgutils.intp_t(lanes_like(*to.types).count)
)
where: Callable[[bool, Value, Value], Lanes] = primitive(lanes_like, _where)
keep_first: Callable[[Lanes, int], Lanes] = primitive(lanes_like, _keep_first)  # zero the rest
# A NaN in the first argument stays.
at_least: Callable[[Lanes, Value], Lanes] = primitive(lanes_like, _limit("<"))
at_most: Callable[[Lanes, Value], Lanes] = primitive(lanes_like, _limit(">"))
sqrt: Callable[[Lanes], Lanes] = primitive(lanes_like, lambda to, x: to.llvm("sqrt", x))
floor: Callable[[Lanes], Lanes] = primitive(lanes_like, lambda to, x: to.llvm("floor", x))
total: Callable[[Lanes], float] = primitive(lambda x: x.dtype, Emitter.total)
# The float whose exponent field is the low bits of x; and the exponent field of x, as a float.
into_exponent: Callable[[Lanes], Lanes] = primitive(
    lanes_like, lambda to, x: _shift_bits(to, x, True)
)
exponent_field: Callable[[Lanes], Lanes] = primitive(
    lanes_like, lambda to, x: _shift_bits(to, x, False)
)
# The bits of a float32, read as a whole number.
as_whole: Callable[[Lanes], Lanes] = primitive(
    lanes_like,
    lambda to, x: to.sitofp(to.bitcast(x, ir.VectorType(cgutils.int32_t, x.type.count)), x.type),
)
