"""The two entry points, with the signatures of onnxsim and of onnxslim."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Union, overload

from . import _native
from ._errors import Error
from ._inspect import report_of
from ._models import parse_model, save_text, source_of, text_format
from ._options import library_options

if TYPE_CHECKING:
    from onnx import ModelProto

    from ._models import Model, Path

    Shapes = Mapping[Any, Sequence[Union[int, str, None]]]  # the name may be None for a sole input
    Report = dict[str, Any]
    Names = Union[Sequence[str], Literal[False], None]


def save(
    source: str | bytes, options: list[tuple[str, str]], output: str, in_memory: bool
) -> tuple[str | bytes, Report]:
    return _native.optimize(source, options, lambda job: (job.save(output, in_memory), report_of(job)))


def run(model: Model, output: Path | None, keywords: Mapping[str, Any], lenient: bool = False) -> tuple[Any, Report]:
    """Returns the result, or None if the C library wrote it to `output`; and the report."""
    with tempfile.TemporaryDirectory(prefix="onnxfold-") as folder:
        options = library_options(keywords, folder, lenient)
        source = source_of(model, folder)
        if hasattr(model, "SerializeToString"):  # it may come from onnx.load(..., load_external_data=False)
            options.append(("allow_missing_data", "true"))
        if output is not None and not text_format(output):
            return None, save(source, options, os.fsdecode(output), in_memory=False)[1]
        # A result that is returned holds its weights, whatever was asked of a file.
        options = [option for option in options if option[0] != "save_as_external_data"]
        saved, report = save(source, options, os.path.join(folder, "result.onnx"), in_memory=True)
        result = parse_model(saved)
    if output is not None:
        save_text(result, output)
    return result, report


def describe(models: Sequence[Model]) -> None:
    """Prints what `onnxfold --inspect` does."""
    with tempfile.TemporaryDirectory(prefix="onnxfold-") as folder:
        paths = []
        for number, model in enumerate(models):
            source = source_of(model, folder)
            paths.append(os.path.join(folder, f"{number}.onnx") if isinstance(source, bytes) else source)
            if isinstance(source, bytes):
                with open(paths[-1], "wb") as file:
                    file.write(source)
        done = subprocess.run([_native.COMMAND, "--inspect", "--", *paths], capture_output=True, text=True)
    if done.returncode:
        raise Error(done.stderr.strip().removeprefix("onnxfold: "))
    print(done.stdout, end="")


def simplify(
    model: Model,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: Shapes | None = None,
    test_input_shapes: Shapes | None = None,
    skipped_optimizers: Names = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = False,
    unused_output: Names = None,
    tensor_size_threshold: str | int | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: Shapes | None = None,
    initializers_as_constants: bool = True,
    inline_functions: bool = False,
    target_opset_version: int | str | None = None,
    check_rtol: float | None = None,
    check_atol: float | None = None,
    input_fill: str = "random",
    import_custom_schemas: bool = True,
    providers: Sequence[Any] | None = None,
    gemm_fusion_backend: str = "ort_cpu",
    output_path: Path | None = None,
    report: bool = False,
    **options: Any,
) -> tuple[ModelProto, Any]:
    """Returns the simplified model and True. A failed check raises CheckError, as every other failure raises.

    `model` is a ModelProto, which is not changed, or a path. With `output_path`, the result is also saved there.
    With `report=True`, the report takes the place of True.
    `options` are the command's long flags with underscores.
    """
    keywords = {
        "check_n": check_n or None,
        "skip_optimization": not perform_optimization,
        "skip_fuse_bn": bool(skip_fuse_bn),
        "overwrite_input_shapes": overwrite_input_shapes,
        "test_input_shapes": test_input_shapes,
        "skipped_optimizers": skipped_optimizers,
        "skip_constant_folding": bool(skip_constant_folding),
        "skip_shape_inference": bool(skip_shape_inference),
        "input_data": input_data,
        "custom_lib": custom_lib or None,
        "unused_output": unused_output,
        "tensor_size_threshold": tensor_size_threshold,
        "mutable_initializer": bool(mutable_initializer),
        "model_check_inputs" if dynamic_input_shape else "input_shapes": input_shapes,
        "initializers_as_non_constants": not initializers_as_constants,
        "target_opset_version": target_opset_version,
        "check_rtol": check_rtol,
        "check_atol": check_atol,
        "input_fill": input_fill,
    }
    result, figures = run(model, output_path or None, {**keywords, **options})
    result = parse_model(os.fsdecode(output_path)) if output_path and result is None else result
    return result, figures if report else True


@overload
def slim(
    model: Model, output_model: None = None, *, report: Literal[True], **options: Any
) -> tuple[ModelProto, Report]: ...
@overload
def slim(model: Model, output_model: Path, *, report: Literal[True], **options: Any) -> Report: ...
@overload
def slim(model: Model, output_model: None = None, **options: Any) -> ModelProto: ...
@overload
def slim(model: Model, output_model: Path, **options: Any) -> None: ...
@overload
def slim(model: list[Model], **options: Any) -> None: ...
def slim(model: Model | list[Model], output_model: Path | None = None, **options: Any) -> Any:
    """Returns the simplified model, or writes it to `output_model`, which may be `model`'s own path.

    `options` are the command's long flags with underscores, and so onnxslim's keywords too: input_shapes, inputs,
    outputs, skip_optimizations, skip_fusion_patterns, no_shape_infer, size_threshold, dtype, save_as_external_data,
    model_check, model_check_inputs and verbose. An unknown one is ignored with a warning. A list of models is
    only described.

    With `report=True` it returns the model and the report, or with `output_model` the report alone.
    """
    options.pop("inspect", None)  # onnxslim goes by whether `model` is a list
    if isinstance(model, list):
        describe(model)
        return None
    wants_report = options.pop("report", False)
    result, report = run(model, output_model or None, options, lenient=True)
    if wants_report:
        return report if output_model else (result, report)
    return None if output_model else result
