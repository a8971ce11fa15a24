"""A row function as PTX, with a thread for each row.

Numba's own LLVM has a PTX back end, and NVIDIA's driver loads PTX. So a GPU runs the code that the
CPU does, with the same integer types and the same rounding, and no second compiler is needed.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from spoons_env._compile import lower

ENTRY = "each_row"
"""The kernel's name. Its one parameter is an array of words: the rows' count and the arguments."""
OLDEST_GPU = 7, 5
_TRIPLE, _GLOBAL_MEMORY = "nvptx64-nvidia-cuda", 1
# Numba passes a function room for its result and for an exception, and then a tuple item by item.
_KERNEL = """
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
define ptx_kernel void @{entry}([{size} x i64] %words) {{
  %result = alloca ptr
  %exception = alloca ptr
  {items}
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul i32 %block, %threads
  %index = add i32 %first, %thread
  %row = zext i32 %index to i64
  %inside = icmp slt i64 %row, %word0
  br i1 %inside, label %work, label %done
work:
  call i32 @"{function}"(ptr %result, ptr %exception, i64 %row, {arguments})
  br label %done
done:
  ret void
}}
"""


def word_count(kind: Any) -> int:
    """Count the 64-bit words that pass an argument. An array takes its address and its shape."""
    if isinstance(kind, types.BaseTuple):
        items: Any = kind
        return sum(map(word_count, items))
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


def _from_words(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_from_words(context, builder, each, words) for each in kind]  # type: ignore[attr-defined]
        return context.make_tuple(builder, kind, items)
    if not isinstance(kind, types.Array):
        return next(words)
    item = context.get_data_type(kind.dtype)
    data = builder.inttoptr(next(words), item.as_pointer(_GLOBAL_MEMORY))
    shape = [next(words) for _ in range(kind.ndim)]
    strides = [ir.IntType(64)(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.addrspacecast(data, item.as_pointer())
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def taking_words(function: Callable[..., None], kinds: Any) -> Callable[[int, Any], None]:
    """Wrap `function(row, *arguments)` so that it takes the row and the arguments' words."""

    @intrinsic
    def unpack(typing: Any, words: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            items = (builder.extract_value(args[0], index) for index in range(len(words)))
            return _from_words(context, builder, kinds, items)

        return kinds(words), build

    def run(row: int, words: Any) -> None:
        function(row, *unpack(words))  # type: ignore[call-arg]

    return run


@global_compiler_lock
def compile_ptx(function: Callable[..., None], kinds: Any) -> str:
    """`kinds` is the Numba type of the tuple of arguments that follow the row."""
    count = word_count(kinds)
    made = lower(
        taking_words(function, kinds), (types.int64, types.UniTuple(types.int64, count)), True
    )
    words = f"[{count + 1} x i64] %words"
    kernel = _KERNEL.format(
        entry=ENTRY,
        size=count + 1,
        items="\n".join(f"%word{i} = extractvalue {words}, {i}" for i in range(count + 1)),
        function=made.fndesc.llvm_func_name,
        arguments=", ".join(f"i64 %word{i + 1}" for i in range(count)),
    )
    made.library._ensure_finalized()
    code = re.sub(r"^target .*", "", made.library.get_llvm_str(), flags=re.MULTILINE)
    code = code.replace("call double @sqrt(", "call double @llvm.sqrt.f64(")  # a GPU has no libm
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine("sm_{}{}".format(*OLDEST_GPU))
    module = llvm.parse_assembly(code + kernel)
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    for each in module.functions:
        if not each.is_declaration and each.name != ENTRY:
            each.linkage = "internal"
            each.add_function_attribute("alwaysinline")  # a call would need a stack
    for each in module.global_variables:
        each.linkage = each.linkage if each.is_declaration else "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.loop_unrolling = False  # they cost registers
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_assembly(module)
