# shellcheck shell=bash
# A script for 0.1.0 that uses each of its flags. in.onnx is conv_bn() of command_support.py, and x.npy an input for it.
set -eu -o pipefail

status() {
    "${@:2}" && return 1
    [ $? = "$1" ]
}

onnxfold --version | grep '^onnxfold '
onnxfold -v && onnxfold -h && onnxfold --help
onnxfold in.onnx | grep BatchNormalization
onnxfold in.onnx --list-values | grep -w c
onnxfold in.onnx out.onnx 2 --graph-diff --verbose --verify-ir --threads 1 --depfile out.d --explain
grep in.onnx out.d
onnxfold --inspect in.onnx out.onnx
onnxfold - - -q <in.onnx | cmp - out.onnx

onnxfold in.onnx --output out.onnx --dim batch=1 h=2 w=2 --require-static --distinct-dims --quiet
onnxfold in.onnx -o out.onnx --input-shape x:1,3,2,2 --set-input x=x.npy
onnxfold in.onnx out.onnx --inputs c --outputs n y --drop-unused-inputs --keep i
onnxfold out.onnx out.onnx --unused-output y
onnxfold in.onnx out.onnx --exact --mutable-initializer --initializers-as-non-constants
onnxfold in.onnx out.onnx --aggressive --fold-all --no-large-tensor --size-threshold 1M --stop-after 1
onnxfold in.onnx out.onnx --skip-optimization --skip-constant-folding --skip-shape-inference
onnxfold in.onnx out.onnx --check 2 --test-input-shape x:1,3,4,4 --input-fill ones --check-rtol 1e-3 --check-atol 1e-4
onnxfold in.onnx out.onnx --check --input-data-path x:x.npy --forbid-op Shape BatchNormalization
onnxfold in.onnx out.onnx --save-as-external-data --target-opset 17 --dtype fp32
onnxfold out.onnx again.onnx --reuse-external-data

# The spellings of other tools.
for flag in --overwrite-input-shape --input-shapes --override-input-shapes --model-check-inputs; do
    onnxfold in.onnx out.onnx --model-check $flag x:1,3,2,2
done
onnxfold in.onnx out.onnx --dynamic-input-shape --input-shape x:1,3,2,2 --no-shape-infer --no-fold-shapes
onnxfold in.onnx out.onnx --skip-optimizer fuse_bn_into_conv --skip-optimizations graph_fusion --skip-fuse-bn
onnxfold in.onnx out.onnx --skip-fusion-patterns FusionGemm --fold-size-threshold 1K --external-data-threshold 1G
onnxfold in.onnx out.onnx --fold-constants --fold-constant --cleanup --toposort --include-subgraph --inline-functions \
    --enable-fuse-bn --skip-schema-import --no-certify
onnxfold --list-rules && onnxfold --list-default-optimizers && onnxfold --list-other-optimizers

status 1 onnxfold absent.onnx out.onnx
status 1 onnxfold in.onnx out.onnx --require-static
status 2 onnxfold in.onnx out.onnx --outputs absent
status 2 onnxfold in.onnx out.onnx --no-such-flag
