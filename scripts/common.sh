# shellcheck shell=bash
# What the scripts share: installing what is missing, and building.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/build/venv
JOBS=$(nproc)
export ORT_DISABLE_TELEMETRY=1

need_packages() {
    local package missing=() sudo=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so make sure that you have: $*" >&2
        return
    fi
    for package; do
        dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
    need_packages build-essential autoconf automake libtool pkg-config libprotobuf-c-dev protobuf-c-compiler \
        libxxhash-dev libsleef-dev libjansson-dev libminizip-dev libpcre2-dev check "$@"
}

need_python() {
    cmp -s "$ROOT/tests/requirements.txt" "$VENV/requirements.txt" && return
    need_packages python3 python3-venv
    echo "Installing tests/requirements.txt into build/venv" >&2
    python3 -m venv "$VENV"
    "$VENV/bin/pip" install -q --disable-pip-version-check -r "$ROOT/tests/requirements.txt"
    cp "$ROOT/tests/requirements.txt" "$VENV/"
}

# The runtimes other than ONNX Runtime. OpenCV 4 and 5 are one package, so the older gets a folder of its own.
need_runtimes() {
    local folder=$ROOT/build/runtimes list=$ROOT/tests/requirements-runtimes.txt
    cmp -s "$list" "$folder/requirements.txt" && return
    echo "Installing tests/requirements-runtimes.txt into build/runtimes" >&2
    python3 -m venv "$folder"
    "$folder/bin/pip" install -q --disable-pip-version-check -r "$list"
    "$folder/bin/pip" install -q --disable-pip-version-check --no-deps --upgrade --target "$folder/opencv4" \
        opencv-python-headless==4.14.0.94
    cp "$list" "$folder/requirements.txt"
}

# build FOLDER [ARGUMENT FOR configure ...]
build() {
    local folder=$1
    shift
    echo "Building in ${folder#"$ROOT"/}" >&2
    [ -x "$ROOT/configure" ] || (cd "$ROOT" && mkdir -p build-aux/m4 && autoreconf -fi 2>&1 | { grep -Ev '^libtoolize|: installing' || true; })
    mkdir -p "$folder"
    [ -f "$folder/Makefile" ] || (cd "$folder" && "$ROOT/configure" -q "$@")
    make -s -j"$JOBS" -C "$folder"
}
