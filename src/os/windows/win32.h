/* Between our types and those of Windows. */
#ifndef ONNXFOLD_OS_WINDOWS_WIN32_H
#define ONNXFOLD_OS_WINDOWS_WIN32_H

#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0A00 /* Windows 10 */
#define WIN32_LEAN_AND_MEAN
#include <io.h>
#include <windows.h>

/* An error that no errno describes is this plus its code. */
enum { WINDOWS_ERRORS = 1 << 16 };

static inline HANDLE handle_of(int file)
{
    return (HANDLE)_get_osfhandle(file);
}

/* The size with its NUL, or 0 if there is too little room. With no room at all, it only measures. */
static inline int to_utf8(const wchar_t *wide, char *text, int room)
{
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, room, NULL, NULL);
}

#endif
