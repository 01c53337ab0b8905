/* A window that slides over the spatial axes of an image: its attributes, its sizes, and what each tap covers. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_WINDOW_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_WINDOW_H

#include "host_kernels/loops/pattern.h"

typedef enum AutoPad { PAD_EXPLICIT, PAD_SAME_UPPER, PAD_SAME_LOWER, PAD_VALID } AutoPad;

/* At position p, tap t covers element p * stride + t * dilation - before of the image. */
typedef struct WindowAxis {
    Dim kernel;
    int64_t stride, dilation, before, after;
    int64_t image, positions; /* once the sizes are fixed */
} WindowAxis;

typedef struct Window {
    int rank;
    WindowAxis *axes;
    AutoPad auto_pad;
    bool pools;      /* ONNX Runtime sizes a pool otherwise than a convolution */
    bool has_images; /* the batch is proved not to be empty, and then the runtime pools no empty image */
    bool ceil_mode;
    int64_t taps, image, positions; /* products over the axes, once the sizes are fixed */
} Window;

/* Reads strides, dilations, pads, auto_pad and ceil_mode. */
bool read_window(Call *call, Dims kernel, Window *window);

/* The number of positions along each axis of an image. One that is in dispute stays as it was. */
bool slide_window(Call *call, Window *window, const Dim *image, Dim *positions);
/* The reverse: the image that has these positions. Reads output_padding and output_shape too. */
bool unslide_window(Call *call, Window *window, const Dim *positions, Dim *image);

/* Steps to visit every tap at every position of so many images. */
int64_t window_work(const Window *window, int64_t images);

enum { WINDOW_RUN = 256, IN_PADDING = -1, PAST_PADDING = -2 };

/* The offset in the image of what one tap covers at each of `count` positions, or one of the two marks above. */
void window_offsets(const Window *window, int64_t tap, int64_t position, int64_t count, int64_t *offsets);

/* What one tap covers in an image at each of `count` positions, with zeros for padding. Elements have 4 or 8 bytes. */
void window_gather(const Window *window, int64_t tap, int64_t position, int64_t count, const void *image, int width,
                   void *run);

/* Adds columns[image][tap][position] to what each covers in images[image]. Both have one working type. */
void window_scatter(const Window *window, int64_t image_count, const void *columns, ElementType type, void *images);

#endif
