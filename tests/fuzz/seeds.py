"""Writes the first inputs of a target, if it has any. Usage: seeds.py TARGET FOLDER"""

import io
import pathlib
import sys

import numpy as np

OPTIONS = [
    "dim batch=2\ndim n=3\nrequire_static",
    "input_shape x:4,3\ninput_shape h:[a,-1,2]\ninput_shape i:0:5\ndistinct_dims",
    "overwrite_input_shape 1,3\ndynamic_input_shape",
    "set_input c=false\nset_input i:0=0,-1,2\nset_input t=a,b,c\ncheck 2",
    "set_input x=1.5,2e-3,nan\nset_input h=[[1,2],[3,inf]]\nfold_all",
    "set_input x=missing.npy\ninput_data_path x:missing.npy",
    "outputs a:fp32\noutputs s\ninputs v:fp32\ninputs x\ndrop_unused_inputs",
    "inputs r\nunused_output z\nunused_output u\nkeep s\ncheck",
    "check\ntest_input_shape x:2,3\ntest_input_shape h:2\ninput_fill arange\ncheck_rtol 1e-3\ncheck_atol 0.5",
    "exact\naggressive false\nno_large_tensor 1.5 KiB\nsize_threshold 10MB\nexternal_data_threshold 1k",
    "skip_optimization remove-identity,fuse_bn_into_conv\nskip_constant_folding true\nskip_shape_inference",
    "explain Reshape\nexplain a\nforbid_op Shape\ngraph_diff\nverbose\nstop_after 2\nthreads 2",
    "target_opset latest\ndtype fp16\nmutable_initializer\ninitializers_as_non_constants",
    "target opencv4\ntarget_opset 11\ndim batch=1\nallow_op Add,Sub,Mul\nrecord_shapes all",
    "target tract\ndtype bf16\nkeep_io_types\nkeep_fp32 A*\nsample missing.npz\nkeep_function f",
    "input_shape x:1,3\nbatch N\nrename x=image\nrename y=x\noutputs *\ncheck",
]


def npy_files():
    for kind in ("?", "i1", ">i2", "u4", "i8", "f2", ">f4", "f8", "S3", "U2", ">U2", "c8", "O"):
        for shape, order, version in ((), "C", 1), ((0, 2), "C", 1), ((2, 3), "F", 2):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.ones(shape, kind, order), (version, 0))
            yield file.getvalue()


def npz_files():
    for save in np.savez, np.savez_compressed:
        file = io.BytesIO()
        save(file, x=np.ones((2, 3), np.float32), ids=np.arange(40), words=np.array(["a", "bc"]))
        yield file.getvalue()


def target_files():
    example = pathlib.Path(__file__).parents[2].joinpath("examples", "accelerator.json").read_bytes()
    yield from (example, b"\xef\xbb\xbf" + example.replace(b"\n", b"\r\n"), example.decode().encode("utf-16"))
    yield b'{"base": "opencv4", "max_opset": 17, "forbidden_operators": ["Erf"], "tolerated_operators": ["If"]}'


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    seeds = {"options": map(str.encode, OPTIONS), "npy": npy_files(), "npz": npz_files(), "target": target_files()}
    for number, seed in enumerate(seeds.get(target, [])):
        pathlib.Path(folder, f"seed-{number}").write_bytes(seed)
