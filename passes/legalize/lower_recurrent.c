/* Recurrent layers of a fixed length, step by step. */
#include "passes/legalize/lowering.h"

/* Opens the loop over the directions. `fed` is what the input gives the gates, for all steps at once. */
#define FOR_EACH_DIRECTION                                                                                            \
    "x = move(X, layout, 0); steps = dim(x, 0); batch = dim(x, 1); n = dim(R, 2); width = dim(R, 1);"                 \
    "require(steps > 0, 'its length is not fixed'); require(!given(clip), 'runtimes disagree on what it clips');"     \
    "zeros = Expand(0.0, [batch, n]); length = along(cast(sequence_lens, INT64), 0, 2); all = NONE; hs = NONE; cs = " \
    "NONE;"                                                                                                           \
    "for d < (direction == 'bidirectional' ? 2 : 1) {"                                                                \
    "  back = direction == 'reverse' | d == 1; r = move(R[d], 0, 1); ys = NONE; h = " INITIAL(                        \
        "initial_h") ";"                                                                                              \
                     "  fed = MatMul(x, move(W[d], 0, 1)) + (given(B) ? Slice(B[d], [0], [width]) : NONE);"           \
                     "  bias = given(B) ? Slice(B[d], [width], [END]) : NONE;"
#define INITIAL(state) "given(" state ") ? Gather(" state ", d, axis=layout) : zeros"

#define FOR_EACH_STEP "for s < steps { t = back ? steps - 1 - s : s; live = given(length) ? length > t : NONE;"
/* Past its own length, a sequence keeps its state. */
#define ADVANCE(state, next) state " = given(live) ? Where(live, " next ", " state ") : " next ";"
/* ONNX Runtime gives zeros for the last state of an empty sequence. */
#define LAST(state) "Unsqueeze(given(length) ? Where(length > 0, " state ", 0) : " state ", [0])"

/* Closes both loops. `next` is the step's hidden state. */
#define END_STEP ADVANCE("h", "next") "ys = append(ys, Unsqueeze(given(live) ? Where(live, next, 0) : next, [0])) };"
#define END_DIRECTION                                                                                                  \
    "  hs = append(hs, " LAST("h") "); all = append(all, Unsqueeze(back ? ys[steps - 1 - range(0, steps)] : ys, [0]))" \
                                   "}; Y_h = move(hs, 0, layout); Y_c = given(cs) ? move(cs, 0, layout) : NONE;"       \
                                   "Transpose(all, perm=layout ? [2, 1, 0, 3] : [1, 0, 2, 3])"

/* clang-format off */
const Lowering recurrent_lowerings[] = {
    {OP_RNN,
     FOR_EACH_DIRECTION "fed = fed + bias;"
     FOR_EACH_STEP "next = activate(fed[t] + MatMul(h, r), d, 'Tanh');"
     END_STEP END_DIRECTION, IN_FLOAT},
    {OP_GRU,
     FOR_EACH_DIRECTION
     "r_gates, r_new = Split(r, [2 * n, n], axis=1); fed_gates, fed_new = Split(fed, [2 * n, n], axis=2);"
     "fed_gates = fed_gates + (given(B) ? Slice(bias, [0], [2 * n]) : NONE);"
     "bias_new = given(B) ? Slice(bias, [2 * n], [END]) : NONE;"
     FOR_EACH_STEP
     "update, reset = Split(activate(fed_gates[t] + MatMul(h, r_gates), 2 * d, 'Sigmoid'), [n, n], axis=1);"
     "old = linear_before_reset ? reset * (MatMul(h, r_new) + bias_new) : MatMul(reset * h, r_new) + bias_new;"
     "new = activate(fed_new[t] + old, 2 * d + 1, 'Tanh'); next = new + update * (h - new);"
     END_STEP END_DIRECTION, IN_FLOAT},
    {OP_LSTM,
     "require(!input_forget, 'runtimes disagree on how its gates are coupled');"
     FOR_EACH_DIRECTION "fed = fed + bias; c = " INITIAL("initial_c") "; peep = given(P) ? Reshape(P[d], [3, n]) : NONE;"
     FOR_EACH_STEP
     "input, output, forget, cell = Split(fed[t] + MatMul(h, r), [n, n, n, n], axis=1);"
     "input = activate(input + (given(peep) ? peep[0] * c : NONE), 3 * d, 'Sigmoid');"
     "forget = activate(forget + (given(peep) ? peep[2] * c : NONE), 3 * d, 'Sigmoid');"
     "cell = forget * c + input * activate(cell, 3 * d + 1, 'Tanh');"
     "output = activate(output + (given(peep) ? peep[1] * cell : NONE), 3 * d, 'Sigmoid');"
     "next = output * activate(cell, 3 * d + 2, 'Tanh');" ADVANCE("c", "cell")
     END_STEP "cs = append(cs, " LAST("c") ");" END_DIRECTION, IN_FLOAT},
    {0},
};
/* clang-format on */
