#include "proto/formats.h"

#include "src/base/checked.h"

#include <string.h>

#define CONVERT "convert it in Python with onnx.save(onnx.load(path), \"model.onnx\")"
#define JSON "it looks like JSON; if it is a model, " CONVERT
#define PROTOBUF_TEXT "it is in protobuf's text format; " CONVERT
#define ONNX_TEXT "it is in ONNX's text syntax; " CONVERT

enum { HEAD_SIZE = 256 };

/* `onnx` chooses a format by these extensions. */
static const char *text_format_by_name(const char *path)
{
    static const char *const formats[][2] = {
        {".json", JSON},           {".onnxjson", JSON},          {".textproto", PROTOBUF_TEXT},
        {".txtpb", PROTOBUF_TEXT}, {".prototxt", PROTOBUF_TEXT}, {".pbtxt", PROTOBUF_TEXT},
        {".onnxtxt", ONNX_TEXT},   {".onnxtext", ONNX_TEXT},
    };
    const char *extension = strrchr(path, '.');
    for (int i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcmp(extension, formats[i][0]) == 0)
            return formats[i][1];
    return NULL;
}

const char *other_format(Env *env, const Source *source)
{
    static const struct {
        int offset;
        const char *magic, *format;
    } formats[] = {
        {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the model with `git lfs pull`"},
        {0, "PK\x03\x04", "it is a zip archive, such as a PyTorch checkpoint"},
        {0, "\x80\x02", "it is a pickle, such as an old PyTorch checkpoint"},
        {0, "\x1f\x8b", "it is compressed with gzip"},
        {0, "GGUF", "it is a GGUF file"},
        {4, "ORTM", "it is in ONNX Runtime's own .ort format; use the .onnx file that it was made from"},
        {4, "TFL3", "it is a TensorFlow Lite model"},
        {0, "ir_version", PROTOBUF_TEXT},
        {0, "{", JSON},
    };
    char head[HEAD_SIZE + 1] = "";
    source_read(env, source, 0, (size_t)min_int((int64_t)source->size, HEAD_SIZE), head);
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (strncmp(head + formats[i].offset, formats[i].magic, strlen(formats[i].magic)) == 0)
            return formats[i].format;
    if (*head == '<')
        return strstr(head, "ir_version") ? ONNX_TEXT : "it looks like an HTML or XML page";
    return source->size ? text_format_by_name(source->path) : NULL;
}

void refuse_name_of_other_format(Env *env, const char *path)
{
    const char *extension = strrchr(path, '.');
    if (text_format_by_name(path))
        env_fail(env, STATUS_BAD_ARGUMENT,
                 "cannot write %s: readers expect text in a %s file; write a .onnx file, and convert it in Python with "
                 "onnx.save",
                 path, extension);
    if (extension && strcmp(extension, ".ort") == 0)
        env_fail(env, STATUS_BAD_ARGUMENT,
                 "cannot write %s: ONNX Runtime expects its own format in a .ort file; write a .onnx file, and convert "
                 "it with python -m onnxruntime.tools.convert_onnx_models_to_ort",
                 path);
}
