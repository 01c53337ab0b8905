"""Simplifies a case at each level, and finds what is wrong with the results."""

import contextlib
import dataclasses
import re

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support import assert_described, graphs_in, session, walk

from .excuses import INEXACT, UNDEFINED, rings
from .library import Refusal, simplify

RECORD_ALL = "--record-shapes=all"  # so that the formulas are measured too
LEVELS = (["--aggressive", RECORD_ALL], [], ["--exact", RECORD_ALL])
FETCHED = range(TensorProto.FLOAT, TensorProto.UINT64 + 1)  # the types that ONNX Runtime gives to NumPy
ROUNDING = {"float16": 1e-3, "float32": 2e-7, "float64": 1e-12}
# ONNX Runtime's choice between 0 and -0 in these depends on the operands' layout.
LOSE_THE_SIGN_OF_ZERO = {"Where", "Max", "Min", "Clip", "Relu", "MaxPool", "ReduceMax", "ReduceMin", "MatMul"}
# Its order of summation in these depends on the layout, and on which operands are stored.
SUM_IN_ANY_ORDER = {"MatMul", "Gemm", "Conv", "ConvTranspose", "AveragePool", "RNN", "GRU", "LSTM"}
APPROXIMATE = {"Tanh", "Sigmoid", "Erf", "Exp", "Log", "Pow", "Softmax", "LogSoftmax"}
APPROXIMATE |= {"ReduceMean", "ReduceSum", "ReduceSumSquare", "ReduceProd", "ReduceL1", "ReduceL2", "ReduceLogSumExp"}


class Fault(Exception):
    def __init__(self, kind, flags, detail="", feed=None):
        super().__init__(f"{kind} at {flags or 'the default level'}: {detail}")
        self.kind, self.flags, self.feed = kind, flags, feed


@dataclasses.dataclass
class Run:
    feed: dict
    outputs: list
    optimized: list | None = None  # the outputs in a default session, if it gives any


def copy_of(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def names_of(values):
    return [value.name for value in values]


def runs_of(model, feeds):
    """The runs that succeed. ONNX Runtime's exceptions have no base class of their own."""
    runs = []
    with contextlib.suppress(Exception):
        original = session(model)
        for feed in feeds:
            with contextlib.suppress(Exception):
                runs.append(Run(feed, original.run(None, feed)))
        for declared, inferred in zip(model.graph.output, original.get_outputs(), strict=True):
            declared.doc_string = inferred.type
    return runs


def optimized_outcomes(model, runs):
    """For each run, the outputs in a default session; or a pair that says what is wrong."""
    try:
        optimized = session(model, optimized=True)
    except Exception as error:
        return [("it does not load", error)] * len(runs)
    outcomes = []
    for run in runs:
        try:
            outcomes.append(optimized.run(None, run.feed))
        except Exception as error:
            outcomes.append(("it does not run", error))
    return outcomes


def declare_outputs(model, runs):
    """Gives each output its type and rank, as the checker wants."""
    for i, output in enumerate(model.graph.output):
        name = re.search(r"tensor\((\w+)\)", output.doc_string)
        kind = TensorProto.DataType.Value(name.group(1).upper()) if name else 0
        ranks = {np.ndim(run.outputs[i]) for run in runs if isinstance(run.outputs[i], np.ndarray)}
        declared = helper.make_tensor_type_proto(kind, [None] * ranks.pop() if len(ranks) == 1 else None)
        declared = helper.make_sequence_type_proto(declared) if "seq(" in output.doc_string else declared
        output.type.CopyFrom(helper.make_optional_type_proto(declared) if "optional" in output.doc_string else declared)
        output.ClearField("doc_string")


def complaint_of_checker(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None


def tensors_in(outputs):
    for output in outputs:
        if isinstance(output, list):
            yield np.array(len(output))
            yield from tensors_in(output)
        else:
            yield np.asarray(output)


def distance(a, b):
    """Equal infinities and NaNs are 0 apart."""
    if a.dtype.name not in ROUNDING:
        return (a != b).astype(np.float64)
    with np.errstate(all="ignore"):
        apart = np.nan_to_num(np.abs(a.astype(np.float64) - b), nan=np.inf, posinf=np.inf)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, apart)


def overflowed(a, b):
    """Where one is not finite, and the other is near the end of its type's range."""
    if a.dtype.name not in ROUNDING:
        return np.zeros(a.shape, bool)
    return (np.isfinite(a) != np.isfinite(b)) & (np.fmin(np.abs(a), np.abs(b)) > np.finfo(a.dtype).max / 32)


def sizes_in(model, feed):
    shapes = (
        (value.type.tensor_type.shape.dim, feed[value.name].shape) for value in model.graph.input if value.name in feed
    )
    return {d.dim_param: n for dims, shape in shapes for d, n in zip(dims, shape, strict=False) if d.dim_param}


def is_pin_or_cut(flag):
    return flag.startswith(("--dim=", "--inputs=", "--outputs="))


def simplified(data, flags):
    try:
        return simplify(data, flags)
    except Refusal as refusal:
        raise Fault("it is refused", flags, refusal) from None


def judge_second_run(data, flags, fired):
    if any(flag.startswith("--dim=") and flag.endswith("=0") for flag in flags):
        return  # a length of 0 in a file reads as open, so the second run would have another model
    again, fired_again = simplified(data, [flag for flag in flags if not is_pin_or_cut(flag)])
    if again != data:
        raise Fault("a second run changes it", flags, f"{fired}, and then {fired_again}")


class Trial:
    def __init__(self, case, whole=None):
        """With pins or a cut, `whole` is the model to simplify, and the case is what must come of it."""
        self.case, self.whole, self.fired = case, whole, set()
        self.kinds = {node.op_type for node in walk(case.model.graph.node)}
        self.prepare(case.feeds)

    def prepare(self, feeds):
        self.model = copy_of(self.case.model)
        self.runs = runs_of(self.model, feeds)
        if self.runs:
            declare_outputs(self.model, self.runs)
            self.bytes = self.model.SerializeToString()
            for run, outcome in zip(self.runs, optimized_outcomes(self.model, self.runs), strict=True):
                run.optimized = outcome if isinstance(outcome, list) else None

    def judge(self, levels=LEVELS):
        """Raises the first Fault. Finding the runs that do not count is slow, so it waits until one fails."""
        try:
            self.judge_runs(levels)
        except Fault:
            defined = [run.feed for run in self.runs if not rings(self.case.model, run.feed, UNDEFINED)]
            if len(defined) == len(self.runs):
                raise
            self.prepare(defined)
            if self.runs:
                self.judge_runs(levels)

    def judge_runs(self, levels):
        outputs_of = {}
        for flags in levels:
            data, fired = simplified(self.whole or self.bytes, flags)
            self.fired.update(fired)
            if data not in outputs_of:
                judge_second_run(data, flags, fired)
                outputs_of[data] = self.load_and_run(data, flags)
            self.judge_outcomes(outputs_of[data], flags)

    def judge_outcomes(self, outcomes, flags):
        for run, plain, optimized in zip(self.runs, *outcomes, strict=True):
            problem = self.problem(run, plain, flags) or self.problem_when_optimized(run, optimized)
            if problem and ("--exact" in flags or not rings(self.model, run.feed, INEXACT)):
                raise Fault(problem[0], flags, problem[1], run.feed)

    def problem(self, run, outcome, flags):
        return outcome if isinstance(outcome, tuple) else self.difference(run, outcome, flags)

    def problem_when_optimized(self, run, outcome):
        """Only where the original is right in a default session. That rounds its own way, whatever our level."""
        problem = run.optimized is not None and self.problem(run, outcome, [])
        if problem and not self.difference(run, run.optimized, []):
            return f"{problem[0]} in a default session", problem[1]
        return None

    def keeps_inputs(self, inputs, flags):
        theirs = self.model.graph.input
        return set(names_of(inputs)) <= set(names_of(theirs)) if self.whole else inputs == theirs

    def judge_form(self, model, flags):
        ours, theirs = model.graph, self.model.graph
        if not self.keeps_inputs(ours.input, flags) or names_of(ours.output) != names_of(theirs.output):
            raise Fault("the interface changes", flags)
        complaint = complaint_of_checker(model)
        if complaint and not any(complaint_of_checker(data) for data in (self.bytes, self.whole) if data):
            raise Fault("the checker refuses it", flags, complaint)

    def load_and_run(self, data, flags):
        """The outcome of each run, in a plain session and in a default one."""
        model = onnx.ModelProto.FromString(data)
        self.judge_form(model, flags)
        names = names_of(model.graph.input)
        runs = [Run({name: run.feed[name] for name in names if name in run.feed}, run.outputs) for run in self.runs]
        return self.plain_outcomes(copy_of(model), runs, flags), optimized_outcomes(model, runs)

    def plain_outcomes(self, model, runs, flags):
        """For each run, the outputs; or a pair that says what is wrong. Recorded shapes are measured too."""
        graph, count = model.graph, len(model.graph.output)
        computed = {name for node in graph.node for name in node.output} - set(names_of(graph.output))
        graph.output.extend(
            v for v in graph.value_info if v.name in computed and v.type.tensor_type.elem_type in FETCHED
        )
        try:
            result = session(model)
        except Exception as error:
            raise Fault("it does not load", flags, error) from None
        outcomes = []
        for run in runs:
            try:
                outputs, sizes = result.run(None, run.feed), sizes_in(model, run.feed)
                for info, array in zip(graph.output, outputs, strict=True):
                    if info.type.HasField("tensor_type"):
                        assert_described(info, array, sizes)
                outcomes.append(outputs[:count])
            except AssertionError as error:
                outcomes.append(("a recorded shape is false", " ".join(str(error).split())))
            except Exception as error:
                outcomes.append(("it does not run", error))
        return outcomes

    def difference(self, run, outputs, flags):
        expected, actual = list(tensors_in(run.outputs)), list(tensors_in(outputs))
        forms = [[(array.dtype.name, array.shape) for array in arrays] for arrays in (expected, actual)]
        if forms[0] != forms[1]:
            return "the shapes differ", f"{forms[0]} became {forms[1]}"
        for i, (want, got) in enumerate(zip(expected, actual, strict=True)):
            if want.tobytes() == got.tobytes():
                continue
            apart = distance(want, got)
            if "--exact" not in flags:
                apart = np.where(overflowed(want, got), 0, apart)
            if apart.any() and not self.is_rounding(run, i, want, apart):
                return "the values differ", f"tensor {i}: {want.ravel()[:12]} became {got.ravel()[:12]}"
            if "--exact" in flags and self.must_keep_bits(want, got, apart) and self.differs_unfolded(run, i, want):
                return "the bits differ", f"tensor {i}: {want.ravel()[:12]} became {got.ravel()[:12]}"
        return None

    def has_half(self):
        """ONNX Runtime computes halves as floats, and rounds only where it has to."""
        graphs = list(graphs_in(self.model.graph))
        attributes = [attribute for node in walk(self.model.graph.node) for attribute in node.attribute]
        return TensorProto.FLOAT16 in {
            *(value.type.tensor_type.elem_type for value in self.model.graph.input),
            *(tensor.data_type for graph in graphs for tensor in graph.initializer),
            *(attribute.i if attribute.name == "to" else attribute.t.data_type for attribute in attributes),
        }

    def must_keep_bits(self, want, got, apart):
        if self.has_half() or self.kinds & SUM_IN_ANY_ORDER or want.dtype.name not in ROUNDING:
            return False
        if self.approximates_a_constant():
            return False
        signs_differ = ((np.signbit(want) != np.signbit(got)) & (want == 0)).any()
        return apart.any() or (signs_differ and not self.kinds & LOSE_THE_SIGN_OF_ZERO)

    def approximates_a_constant(self):
        """Whether a function that each library rounds its own way is applied to something other than inputs' values."""
        varying = {value.name for value in self.model.graph.input}
        for node in walk(self.model.graph.node):
            if node.op_type not in ("Shape", "Size") and not varying.isdisjoint(
                node.input[: 1 if node.op_type == "Expand" else None]
            ):
                varying.update(node.output)
            elif node.op_type in APPROXIMATE:
                return True
        return False

    def differs_unfolded(self, run, index, want):
        data, _ = simplified(self.bytes, ["--exact", "--skip-optimization=fold-constants"])
        outputs = session(onnx.ModelProto.FromString(data)).run(None, run.feed)
        return list(tensors_in(outputs))[index].tobytes() != want.tobytes()

    def is_rounding(self, run, index, want, apart):
        """Whether it is small, or else the original moves as much when its reals move by a few units of rounding."""
        unit = max(ROUNDING["float16" if self.has_half() else "float32"], ROUNDING.get(want.dtype.name, 0))
        allowed = np.zeros(want.shape)
        if want.dtype.name in ROUNDING:
            allowed += 16 * unit * max(np.abs(want[np.isfinite(want)]).max(initial=0).item(), 0.25)
        rng = np.random.default_rng(0)

        def nudged(array):
            if array.dtype.name not in ROUNDING:
                return array
            return np.asarray(array + 4 * unit * rng.normal(size=array.shape) * (np.abs(array) + 0.1), array.dtype)

        for _ in range(12):
            if (apart <= allowed).all():
                return True
            model = copy_of(self.model)
            for tensor in (tensor for graph in graphs_in(model.graph) for tensor in graph.initializer):
                array = numpy_helper.to_array(tensor)
                if array.size > 1 and np.isfinite(array).all():  # a scalar may be an exponent
                    tensor.CopyFrom(numpy_helper.from_array(nudged(array), tensor.name))
            for other in runs_of(model, [{name: nudged(array) for name, array in run.feed.items()}]):
                moved = list(tensors_in(other.outputs))[index : index + 1]
                if moved and moved[0].shape == want.shape:
                    allowed = np.maximum(allowed, 4 * distance(want, moved[0]))
        return (apart <= allowed).all()
