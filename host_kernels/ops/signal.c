/* Fourier transforms, their windows and the mel filter bank. All arithmetic is in double. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/real_math.h"
#include "host_kernels/loops/working.h"

typedef struct Complex {
    double re, im;
} Complex;

typedef struct Fourier {
    int64_t length;
    Complex *roots; /* of unity, in the direction of the transform */
    Complex *signal, *spectrum, *held;
} Fourier;

static int64_t smallest_factor(int64_t number)
{
    for (int64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return factor;
    return number;
}

/* Charges `count` transforms, each of length times the sum of its prime factors. */
static bool prepare_fourier(Call *call, int64_t length, int64_t count, bool inverse, Fourier *fourier)
{
    Complex *memory = allocate_scratch(call, length, 4 * sizeof *memory);
    if (!memory)
        return false;
    int64_t factors = 0;
    for (int64_t rest = length; rest > 1; rest /= smallest_factor(rest))
        factors += smallest_factor(rest);
    *fourier = (Fourier){length, memory, memory + length, memory + 2 * length, memory + 3 * length};
    for (int64_t i = 0; i < length; i++) {
        double half_turns = 2 * (double)i / (double)length, sine = real_sinpi(half_turns);
        fourier->roots[i] = (Complex){real_cospi(half_turns), inverse ? sine : -sine};
    }
    return spend_work(call, ints_product(INTS(count, length, factors, 8)));
}

/* Cooley and Tukey's decimation in time, by any prime. `signal` is read at every `stride`-th element. */
static void transform(const Fourier *fourier, const Complex *signal, int64_t stride, Complex *spectrum)
{
    int64_t length = fourier->length / stride, radix = smallest_factor(length), part = length / radix;
    if (length == 1) {
        *spectrum = *signal;
        return;
    }
    for (int64_t i = 0; i < radix; i++)
        transform(fourier, signal + i * stride, stride * radix, spectrum + i * part);
    for (int64_t k = 0; k < part; k++) {
        for (int64_t i = 0; i < radix; i++)
            fourier->held[i] = spectrum[i * part + k];
        for (int64_t bin = k; bin < length; bin += part) {
            Complex sum = fourier->held[0];
            for (int64_t i = 1, turn = 0; i < radix; i++) {
                turn += turn + bin < length ? bin : bin - length;
                Complex x = fourier->held[i], root = fourier->roots[turn * stride];
                sum.re += x.re * root.re - x.im * root.im;
                sum.im += x.re * root.im + x.im * root.re;
            }
            spectrum[bin] = sum;
        }
    }
}

/* The last axis of a signal holds a real, or a real and an imaginary part. */
static int64_t parts_of(const Tensor *signal)
{
    return signal->dims[signal->rank - 1];
}

static Complex sample_at(const double *signal, int64_t parts, int64_t index)
{
    return (Complex){signal[index * parts], parts == 2 ? signal[index * parts + 1] : 0};
}

static void store_spectrum(const Fourier *fourier, double divisor, Tensor *y, int64_t first, int64_t stride,
                           int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        double parts[] = {fourier->spectrum[i].re / divisor, fourier->spectrum[i].im / divisor};
        store_reals(y->type, tensor_at(y, (first + i * stride) * parts_of(y)), 1, parts_of(y), parts);
    }
}

static Dim length_input(Call *call, int input, Dim if_omitted)
{
    return input_fact(call, input) ? input_dim(call, input) : if_omitted;
}

static Dim one_side_of(Dim length)
{
    return dim_add(dim_floor_div(length, dim_of(2)), dim_of(1));
}

static bool require_positive(Call *call, Dim length)
{
    return !dim_at_most(length, dim_of(0)) || decline(call, "a length or step is not positive");
}

typedef struct Dft {
    bool inverse, onesided;
    int axis;
    Dim length;
} Dft;

static bool plan_dft(Call *call, Dft *dft)
{
    const Fact *x = call->in[0];
    *dft = (Dft){attr_int(call->attributes, "inverse", 0) != 0, attr_int(call->attributes, "onesided", 0) != 0};
    bool to_real = dft->inverse && dft->onesided;
    int64_t axis = attr_int(call->attributes, "axis", call->version < 20 ? 1 : -2);
    if (!fact_has_rank(x))
        return true;
    if (x->rank < 2)
        return decline(call, "the signal has no axis for its parts");
    Dim *dims = output_rank(call, 0, x->rank);
    if (to_real && disputed(call, "the inverse real DFT"))
        return false;
    dims[x->rank - 1] = dim_of(to_real ? 1 : 2);
    if (input_fact(call, 2) && !input_int(call, 2, &axis))
        return true;
    if (!normalize_axis(axis, x->rank, &dft->axis) || dft->axis == x->rank - 1)
        return decline(call, "the axis is out of range");
    Dim given = x->dims[dft->axis];
    dft->length = length_input(call, 1, to_real ? dim_mul(dim_sub(given, dim_of(1)), dim_of(2)) : given);
    if (!require_positive(call, dft->length))
        return false;
    for (int i = 0; i < x->rank - 1; i++)
        dims[i] = i != dft->axis ? x->dims[i] : dft->onesided && !to_real ? one_side_of(dft->length) : dft->length;
    return true;
}

static bool infer_dft(Call *call)
{
    Dft dft;
    return plan_dft(call, &dft);
}

/* NULL after declining. `parts` is what the last axis must be, or 0 if it may be either. */
static const double *read_signal(Call *call, int64_t parts)
{
    const Tensor *x = call->x[0];
    if (!call->y[0] || (parts ? parts_of(x) != parts : parts_of(x) != 1 && parts_of(x) != 2)) {
        decline(call, "the signal or a length has the wrong shape");
        return NULL;
    }
    const double *signal = tensor_reals(call->arena, x);
    return require_finite(call, signal, x->count) ? signal : NULL;
}

static bool eval_dft(Call *call)
{
    Dft dft;
    if (!plan_dft(call, &dft))
        return false;
    const double *signal = read_signal(call, !dft.onesided ? 0 : dft.inverse ? 2 : 1);
    if (!signal)
        return false;
    const Tensor *x = call->x[0];
    int64_t length = dft.length.offset, given = x->dims[dft.axis], bins = call->y[0]->dims[dft.axis];
    int64_t inner = tensor_span(x, dft.axis + 1, x->rank - 1), count = tensor_span(x, 0, dft.axis) * inner;
    Fourier fourier;
    if (!prepare_fourier(call, length, count, dft.inverse, &fourier))
        return false;
    for (int64_t lane = 0; lane < count; lane++) {
        for (int64_t i = 0; i < length; i++) {
            bool mirrored = dft.inverse && dft.onesided && i > length / 2;
            int64_t at = mirrored ? length - i : i;
            Complex sample = at < given
                                 ? sample_at(signal, parts_of(x), (lane / inner * given + at) * inner + lane % inner)
                                 : (Complex){0};
            fourier.signal[i] = (Complex){sample.re, mirrored ? -sample.im : sample.im};
        }
        transform(&fourier, fourier.signal, 1, fourier.spectrum);
        store_spectrum(&fourier, dft.inverse ? (double)length : 1, call->y[0],
                       lane / inner * bins * inner + lane % inner, inner, bins);
    }
    return true;
}

static bool plan_stft(Call *call, Dim *step, Dim *frame)
{
    Dim *dims = output_rank(call, 0, 4), samples = dim_unknown();
    dims[3] = dim_of(2);
    if (!MATCH(call, 0, &dims[0], &samples, NULL))
        return false;
    *step = input_dim(call, 1);
    *frame = length_input(call, 3, input_fact(call, 2) ? dim_unknown() : samples);
    if (!MATCH(call, 2, frame) || !require_positive(call, *step) || !require_positive(call, *frame))
        return false;
    if (dim_less(samples, *frame) == ANSWER_YES)
        return decline(call, "a frame is longer than the signal");
    dims[1] = dim_add(dim_floor_div(dim_sub(samples, *frame), *step), dim_of(1));
    dims[2] = attr_int(call->attributes, "onesided", 1) ? one_side_of(*frame) : *frame;
    return true;
}

static bool infer_stft(Call *call)
{
    Dim step, frame;
    return plan_stft(call, &step, &frame);
}

static bool eval_stft(Call *call)
{
    Dim step, frame;
    Fourier fourier;
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    const double *signal = read_signal(call, attr_int(call->attributes, "onesided", 1) ? 1 : 0);
    if (!signal || !plan_stft(call, &step, &frame) ||
        !prepare_fourier(call, frame.offset, tensor_span(y, 0, 2), false, &fourier))
        return false;
    const double *window = input_tensor(call, 2) ? tensor_reals(call->arena, call->x[2]) : NULL;
    if (window && !require_finite(call, window, frame.offset))
        return false;
    for (int64_t row = 0; row < tensor_span(y, 0, 2); row++) {
        int64_t first = row / y->dims[1] * x->dims[1] + row % y->dims[1] * step.offset;
        for (int64_t i = 0; i < frame.offset; i++) {
            Complex sample = sample_at(signal, parts_of(x), first + i);
            fourier.signal[i] = window ? (Complex){sample.re * window[i], sample.im * window[i]} : sample;
        }
        transform(&fourier, fourier.signal, 1, fourier.spectrum);
        store_spectrum(&fourier, 1, y, row * y->dims[2], 1, y->dims[2]);
    }
    return true;
}

static bool read_output_type(Call *call)
{
    ElementType type = element_type_of(attr_int(call->attributes, "output_datatype", TYPE_FLOAT));
    if (!type || !parameter_accepts(signature_output(call->signature, 0), type))
        return decline(call, "output_datatype is not one that it can give");
    call->out[0].type = type;
    return true;
}

static bool infer_window(Call *call)
{
    output_shape(call, 0, DIMS(input_dim(call, 0)));
    return read_output_type(call);
}

/* constant - once * cos(angle) + twice * cos(2 * angle) */
typedef struct CosineSum {
    double constant, once, twice;
} CosineSum;

static bool eval_window(Call *call)
{
    CosineSum sum = *(const CosineSum *)call->op->detail;
    Tensor *y = call->y[0];
    int64_t period = y ? y->count - (attr_int(call->attributes, "periodic", 1) == 0) : 0;
    if (period == 0)
        return decline(call, "the window has no period");
    sum.constant = attr_find(call->attributes, "alpha") ? attr_float(call->attributes, "alpha", 0) : sum.constant;
    sum.once = attr_find(call->attributes, "beta") ? attr_float(call->attributes, "beta", 0) : sum.once;
    for (int64_t i = 0; i < y->count; i++) {
        double half_turns = 2 * (double)i / (double)period;
        double value = sum.constant - sum.once * real_cospi(half_turns) + sum.twice * real_cospi(2 * half_turns);
        tensor_set_real(y, i, is_integer(y->type) ? (float)value : value);
    }
    return true;
}

static bool infer_mel_weights(Call *call)
{
    Dim length = input_dim(call, 1);
    if (!read_output_type(call) || !require_positive(call, length))
        return false;
    output_shape(call, 0, DIMS(one_side_of(length), input_dim(call, 0)));
    return true;
}

/* The bins at which the triangles start, peak and end. The mel scale's constant factor cancels. */
static bool find_mel_edges(Call *call, int64_t count, int64_t *edges)
{
    double length, rate, low, high;
    if (!input_real(call, 1, &length) || !input_real(call, 2, &rate) || !input_real(call, 3, &low) ||
        !input_real(call, 4, &high) || !(low >= 0 && low <= high && rate > 0))
        return decline(call, "a frequency is not one number in its range");
    double start = real_log1p(low / 700), step = (real_log1p(high / 700) - start) / (double)count;
    for (int64_t i = 0; i < count; i++) {
        double bin = (length + 1) * 700 * real_expm1(start + (double)i * step) / rate;
        if (!(bin < (double)call->y[0]->dims[0]))
            return decline(call, "a frequency is beyond the spectrum");
        if (fabs(bin - rint(bin)) < 1e-6 * bin && disputed(call, "a mel band that starts just on a bin"))
            return false;
        edges[i] = (int64_t)bin;
    }
    return true;
}

static bool eval_mel_weights(Call *call)
{
    Tensor *y = call->y[0];
    if (!y)
        return decline(call, "a size is not one number");
    int64_t bands = y->dims[1];
    int64_t *edges = allocate_scratch(call, bands + 2, sizeof *edges);
    if (!edges || !find_mel_edges(call, bands + 2, edges))
        return false;
    fill_elements(y, 0, y->count, NULL);
    for (int64_t band = 0; band < bands; band++) {
        int64_t peak = edges[band + 1];
        tensor_set_real(y, peak * bands + band, 1);
        for (int64_t bin = edges[band] + 1; bin < edges[band + 2]; bin++) {
            int64_t foot = edges[bin < peak ? band : band + 2];
            tensor_set_real(y, bin * bands + band, (double)(bin - foot) / (double)(peak - foot));
        }
    }
    return true;
}

static const CosineSum hann = {0.5, 0.5}, blackman = {0.42, 0.5, 0.08};
static const CosineSum first_hamming = {25.0 / 46, 21.0 / 46}, hamming = {0.54f, 0.46f};

const Operator signal_operators[] = {
    {OP_DFT, 1, 0, infer_dft, eval_dft},
    {OP_STFT, 1, 0, infer_stft, eval_stft},
    {OP_HANN_WINDOW, 1, 0, infer_window, eval_window, &hann},
    {OP_HAMMING_WINDOW, 1, 0, infer_window, eval_window, &first_hamming},
    {OP_HAMMING_WINDOW, 29, 0, infer_window, eval_window, &hamming},
    {OP_BLACKMAN_WINDOW, 1, 0, infer_window, eval_window, &blackman},
    {OP_MEL_WEIGHT_MATRIX, 1, 0, infer_mel_weights, eval_mel_weights},
    {0},
};
