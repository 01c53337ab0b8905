# shellcheck shell=bash
# What the systems with a command and a wheel share. Each sets HOST to its triplet.

# cross_build FOLDER [ARGUMENT FOR configure ...]
cross_build() {
    # Unless told otherwise, libtool keeps static archives out of a shared library.
    build "$1" --host="$HOST" --disable-static --enable-werror lt_cv_deplibs_check_method=pass_all "${@:2}"
}

# The licences of what is linked in ask to travel with it.
write_notices() {
    local package
    for package in protobuf-c xxhash jansson zlib pcre2; do
        printf '======== %s\n\n' "$package"
        cat "$SOURCES/$package/debian/copyright"
    done
    for package; do
        printf '======== %s\n\n' "$package"
        cat "/usr/share/doc/$package/copyright"
    done
} >"$DIST/NOTICES.txt"

# make_wheel PLATFORM FILE ...: with these files in the package. Sets WHEEL.
make_wheel() {
    local files=$WORK/package tag=${1//[-.]/_}
    need_python
    rm -rf "$files" "$DIST"/*"$tag.whl" "$ROOT/build/lib.$1"* && mkdir "$files"
    cp "${@:2}" "$DIST/NOTICES.txt" "$files"
    env -u CC -u AR -u CFLAGS -u LDFLAGS ONNXFOLD_PREBUILT="$files" _PYTHON_HOST_PLATFORM="$1" \
        "$VENV/bin/pip" wheel -q --disable-pip-version-check --no-deps -w "$DIST" "$ROOT"
    WHEEL=$(ls "$DIST"/*"$tag.whl")
}

# run_suites FOLDER PROGRAM [EMULATOR ...]
run_suites() {
    make -s -j"$JOBS" -C "$1" "$2"
    (cd "$1" && "${@:3}" "./$2")
}

# use_command WORD ...: makes that line the command that run_tests tests.
use_command() {
    printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "$@")" >"$WORK/launcher"
    chmod +x "$WORK/launcher"
}

run_tests() {
    need_python
    (cd "$ROOT" && ONNXFOLD=$WORK/launcher "$VENV/bin/python" -m pytest -q -n "$JOBS" --maxfail=20 -o pythonpath=tests/python "$@")
}

# try_wheel PYTHON ...: unpacks the wheel, and uses it in that Python.
try_wheel() {
    rm -rf "$WORK/site"
    python3 -m zipfile -e "$WHEEL" "$WORK/site"
    chmod +x "$WORK"/site/onnxfold/onnxfold*
    (cd "$WORK/site" && PYTHONPATH=$PWD "$@" "$ROOT/tests/cross/try_wheel.py")
}

# require_only PATTERN: fails if a library on standard input is not one that every such system has.
require_only() {
    local libraries
    libraries=$(cat)
    [ -n "$libraries" ] && ! grep -Eiv "^($1)$" <<<"$libraries" && return
    echo "The libraries above would have to be installed." >&2
    return 1
}
