/* Element types, and conversion between their bits and the three general number types. */
#ifndef ONNXFOLD_TENSOR_ELEMENT_H
#define ONNXFOLD_TENSOR_ELEMENT_H

#include "src/base/ints.h"

/* Numbered as ONNX's TensorProto.DataType. */
typedef enum ElementType {
    TYPE_UNKNOWN,
    TYPE_FLOAT,
    TYPE_UINT8,
    TYPE_INT8,
    TYPE_UINT16,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_STRING,
    TYPE_BOOL,
    TYPE_FLOAT16,
    TYPE_DOUBLE,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_COMPLEX64,
    TYPE_COMPLEX128,
    TYPE_BFLOAT16,
    TYPE_FLOAT8E4M3FN,
    TYPE_FLOAT8E4M3FNUZ,
    TYPE_FLOAT8E5M2,
    TYPE_FLOAT8E5M2FNUZ,
    TYPE_UINT4,
    TYPE_INT4,
    TYPE_FLOAT4E2M1,
    TYPE_FLOAT8E8M0,
    TYPE_UINT2,
    TYPE_INT2,
    TYPE_FLOAT6E2M3,
    TYPE_FLOAT6E3M2,
    TYPE_COUNT,
} ElementType;

typedef enum ElementClass {
    CLASS_UNKNOWN,
    CLASS_BOOL,
    CLASS_SIGNED,
    CLASS_UNSIGNED,
    CLASS_REAL,
    CLASS_COMPLEX,
    CLASS_STRING,
} ElementClass;

/* Which bit patterns of a floating-point format are not numbers. */
typedef enum Specials {
    SPECIALS_IEEE,          /* the top exponent: infinities and NaNs */
    SPECIALS_NAN_ON_TOP,    /* all ones is NaN; no infinity */
    SPECIALS_NAN_FOR_MINUS, /* minus zero is NaN; no infinity */
    SPECIALS_NONE,
} Specials;

typedef struct ElementInfo {
    const char *name; /* as in ONNX's text syntax */
    ElementClass class;
    int bits;  /* in a file */
    int width; /* bytes in memory: narrower types take one each, in its low bits, and a string is a String */
    int mantissa_bits, bias;
    Specials specials;
} ElementInfo;

const ElementInfo *element_info(ElementType type);
/* TYPE_UNKNOWN for a number that this version does not know. */
ElementType element_type_of(int64_t number);

int element_width(ElementType type);
const char *element_name(ElementType type);
/* By that name or a common other, such as fp32, in any case. TYPE_UNKNOWN if there is none. */
ElementType element_type_named(const char *name);
bool is_real(ElementType type);
bool is_signed(ElementType type);
bool is_unsigned(ElementType type);
/* Signed or unsigned; not bool. */
bool is_integer(ElementType type);
/* The range of an integer type or bool. */
int64_t integer_min(ElementType type);
uint64_t integer_max(ElementType type);
/* The largest finite value of a real type. */
double real_max(ElementType type);
/* Its smallest positive normal value. */
double real_min(ElementType type);

/* Each converts `count` elements, `stride` elements apart, of any real, integer or bool type.
 *
 * Reals round to nearest, ties to even. One too large becomes infinity, or NaN where the type has none, or the
 * largest value where it has neither. A real stored as an integer truncates and saturates, with 0 for NaN: kernels
 * decline such values first. An integer stored in a narrower one wraps; uint64 travels as its bits. */
void load_reals(ElementType type, const void *elements, int64_t stride, int64_t count, double *reals);
void store_reals(ElementType type, void *elements, int64_t stride, int64_t count, const double *reals);
void load_ints(ElementType type, const void *elements, int64_t stride, int64_t count, int64_t *ints);
void store_ints(ElementType type, void *elements, int64_t stride, int64_t count, const int64_t *ints);

/* What `real` reads back as once stored in `type`. */
double round_to(ElementType type, double real);

/* Between a file's bit stream, lowest bits first, and one element a byte. For types of under 8 bits. */
void unpack_elements(ElementType type, const uint8_t *packed, int64_t count, uint8_t *elements);
void pack_elements(ElementType type, const uint8_t *elements, int64_t count, uint8_t *packed);

#endif
