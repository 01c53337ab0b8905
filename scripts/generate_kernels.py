"""Writes src/target/kernels_generated.c from the installed ONNX Runtime. Run it from the top of the tree."""

from collections import defaultdict
from pathlib import Path

import onnx
import onnxruntime
from generate_schema import kind_name
from onnxruntime.capi import _pybind_state as runtime

ANY_TYPE = 2**64 - 1


def type_bits(names: list[str]) -> int:
    tensors = {name[len("tensor(") : -1].upper() for name in names if name.startswith("tensor(")}
    return sum(1 << number for name, number in onnx.TensorProto.DataType.items() if name in tensors)


def parameter_types(schema: onnx.defs.OpSchema, kernels: list[runtime.opkernel.KernelDef]) -> dict[int, int]:
    """By the position of the first parameter that has each type variable."""
    variables = [parameter.type_str for parameter in (*schema.inputs, *schema.outputs)]
    matching = kernels_of(schema, kernels)
    types: dict[int, int] = defaultdict(int)
    for kernel in matching:
        for variable, names in kernel.type_constraints.items():
            if variable in variables:
                types[variables.index(variable)] |= type_bits(names)
    # Without a kernel, it inlines the operator's function. Constant becomes an initializer.
    runs = matching or schema.has_function or schema.has_context_dependent_function or schema.name == "Constant"
    return types or ({0: ANY_TYPE} if runs else {})


def last_opset(schema: onnx.defs.OpSchema, kernels: list[runtime.opkernel.KernelDef]) -> int:
    """A fixed function is inlined only while every operator in it has the version that it was written for."""
    if kernels_of(schema, kernels) or not schema.has_function:
        return 0
    written = max(schema.function_opset_versions)
    names = {
        node.op_type for node in onnx.FunctionProto.FromString(schema.get_function_with_opset_version(written)).node
    }
    newer = [other for other in onnx.defs.get_all_schemas_with_history() if other.since_version > written]
    return min((other.since_version - 1 for other in newer if other.name in names), default=0)


def kernels_of(
    schema: onnx.defs.OpSchema, kernels: list[runtime.opkernel.KernelDef]
) -> list[runtime.opkernel.KernelDef]:
    return [kernel for kernel in kernels if kernel.version_range[0] <= schema.since_version <= last_version(kernel)]


def last_version(kernel: runtime.opkernel.KernelDef) -> int:
    """A kernel with an open range serves only the version that it starts at."""
    first, last = kernel.version_range
    return int(first if last == 2**31 - 1 else last)


def main() -> None:
    kernels = defaultdict(list)
    for kernel in runtime.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            kernels[kernel.op_name].append(kernel)
    schemas = [schema for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain]
    lines = [
        f"/* Written by scripts/generate_kernels.py from ONNX Runtime {onnxruntime.__version__}. Do not edit. */",
        '#include "src/target/kernels.h"',
        "",
        "/* clang-format off */",
        "const KernelTypes ort_kernels[] = {",
    ]
    for schema in sorted(schemas, key=lambda schema: (schema.name, schema.since_version)):
        until = last_opset(schema, kernels[schema.name])
        for position, types in sorted(parameter_types(schema, kernels[schema.name]).items()):
            row = f"{kind_name('', schema.name)}, {schema.since_version}, {position}, {types:#x}"
            lines.append(f"    {{{row}, {until}}}," if until else f"    {{{row}}},")
    lines += ["};", "const int ort_kernel_count = COUNT_OF(ort_kernels);", ""]
    Path("src/target/kernels_generated.c").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
