/* Attention and what goes with it. */
#include "passes/legalize/lowering.h"

/* Everything as [batch, heads, sequence, size], with the cache in front, and each shared head repeated. */
#define HEADS                                                                                                \
    "flat = rank(Q) == 3; heads = flat ? q_num_heads : dim(Q, 1); shared = flat ? kv_num_heads : dim(K, 1);" \
    "q = flat ? move(Reshape(Q, [0, 0, heads, dim(Q, 2) / heads]), 2, 1) : Q;"                               \
    "k = flat ? move(Reshape(K, [0, 0, shared, dim(K, 2) / shared]), 2, 1) : K;"                             \
    "v = flat ? move(Reshape(V, [0, 0, shared, dim(V, 2) / shared]), 2, 1) : V;"                             \
    "present_key = given(past_key) ? Concat(past_key, k, axis=2) : k;"                                       \
    "present_value = given(past_value) ? Concat(past_value, v, axis=2) : v;"                                 \
    "own = surely(heads == shared) | surely(shared == 1); group = range(0, heads) / (heads / shared);"       \
    "k = own ? present_key : Gather(present_key, group, axis=1);"                                            \
    "v = like(own ? present_value : Gather(present_value, group, axis=1), q);"                               \
    "queries = dim(q, 2); keys = dim(k, 2);"

/* Scaling first keeps half precision from overflowing. */
#define SCORES                                                                       \
    "raw = MatMul(q * (given(scale) ? scale : 1 / root(dim(q, 3))), move(k, 2, 3));" \
    "capped = softcap > 0 ? Tanh(raw / softcap) * softcap : raw;"

/* `ahead` is how far each key lies after each query. A mask that is too short hides the last keys. */
#define BIAS                                                                                                          \
    "low = lowest(type(q));"                                                                                          \
    "mask = !given(attn_mask) ? NONE : type(attn_mask) == BOOL ? Where(attn_mask, 0.0, low) : like(attn_mask, q);"    \
    "bias = !given(mask) | surely(dim(mask, -1) == keys) ? mask"                                                      \
    "     : Pad(mask, [0, keys - dim(mask, -1)], low, [-1]);"                                                         \
    "length = given(nonpad_kv_seqlen) ? Unsqueeze(nonpad_kv_seqlen, [1, 2, 3]) : NONE;"                               \
    "offset = given(past_key) ? dim(past_key, 2) : given(length) ? length - queries : 0;"                             \
    "ahead = range(0, keys) - (Unsqueeze(range(0, queries), [1]) + offset);"                                          \
    "hidden = (is_causal ? ahead > 0 : 0) | (right_window_size >= 0 ? ahead > right_window_size : 0) |"               \
    "         (left_window_size >= 0 ? ahead < -left_window_size : 0) | (given(length) ? range(0, keys) >= length : " \
    "0);"                                                                                                             \
    "hides = is_causal | right_window_size >= 0 | left_window_size >= 0 | given(length);"                             \
    "bias = hides ? Where(hidden, low, otherwise(bias, 0.0)) : bias; biased = capped + bias;"

/* A row that sees no key gives zeros, where Softmax alone gives NaN. In ONNX Runtime the lowest finite
 * number hides a key as minus infinity does. */
#define WEIGHTS                                                                                                     \
    "weights = like(Softmax(given(softmax_precision) ? cast(biased, softmax_precision) : biased, axis=-1), q);"     \
    "blind = given(attn_mask) | given(length) | left_window_size >= 0 ? !(ReduceMax(bias, [-1]) > low) : 0;"        \
    "weights = surely(!blind) ? weights : Where(blind, 0.0, weights);"                                              \
    "mode = qk_matmul_output_mode; qk_matmul_output = mode == 0 ? raw : mode == 1 ? capped : mode == 2 ? biased : " \
    "weights;"                                                                                                      \
    "y = MatMul(weights, v); flat ? Reshape(move(y, 1, 2), [0, 0, heads * dim(v, 3)]) : y"

/* clang-format off */
const Lowering attention_lowerings[] = {
    {OP_ATTENTION, HEADS SCORES BIAS WEIGHTS},
    {OP_ROTARY_EMBEDDING,
     "flat = rank(X) == 3; size = flat ? dim(X, 2) / num_heads : dim(X, 3);"
     "x = flat ? Reshape(X, [0, 0, num_heads, size]) : X; heads = [flat ? 2 : 1];"
     "turned = rotary_embedding_dim ? rotary_embedding_dim : size; half = turned / 2;"
     "cos = Unsqueeze(given(position_ids) ? cos_cache[position_ids] : cos_cache, heads);"
     "sin = Unsqueeze(given(position_ids) ? sin_cache[position_ids] : sin_cache, heads);"
     "a = interleaved ? Slice(x, [0], [turned], [3], [2]) : Slice(x, [0], [half], [3]);"
     "b = interleaved ? Slice(x, [1], [turned], [3], [2]) : Slice(x, [half], [turned], [3]);"
     "first = a * cos - b * sin; second = a * sin + b * cos;"
     "y = interleaved ? Reshape(Concat(Unsqueeze(first, [4]), Unsqueeze(second, [4]), axis=4), [0, 0, 0, turned])"
     "                : Concat(first, second, axis=3);"
     "y = surely(turned == size) ? y : Concat(y, Slice(x, [turned], [END], [3]), axis=3);"
     "flat ? Reshape(y, [0, 0, dim(X, 2)]) : y"},
    {OP_TENSOR_SCATTER,
     "r = rank(update); at = along(range(0, dim(update, axis)), axis, r) + (given($3) ? along($3, 0, r) : NONE);"
     "at = mode == 'circular' ? Mod(at, dim(past_cache, axis)) : at;"
     "ScatterElements(past_cache, Expand(at, Shape(update)), update, axis=axis)"},
    {OP_CAUSAL_CONV_WITH_STATE,
     "step = otherwise(dilation, 1); kept = (dim(weight, 2) - 1) * step;"
     "require(known(dim(weight, 0)), 'the number of its channels is not known');"
     "all = given(past_state) ? Concat(past_state, input, axis=2) : Pad(input, [0, 0, kept, 0, 0, 0]);"
     "present_state = Slice(all, [dim(input, 2)], [END], [2]);"
     "z = Conv(all, weight, bias, group=dim(weight, 0), dilations=[step]); activation == 'none' ? z : z * Sigmoid(z)"},
    {0},
};
/* clang-format on */
