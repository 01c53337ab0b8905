# shellcheck shell=bash
# Builds the libraries that onnxfold needs, from Debian's sources, as static archives in $PREFIX.
# A system first exports CC, AR and CFLAGS. Most libraries are a few C files, which need no build system.

SOURCES=$CROSS/sources
PREFIX=$WORK/prefix

# apt-get with lists of its own, for sources and arm64. The machine's stay as they are, and root is not needed.
private_apt() {
    local state=$CROSS/apt
    local options=(-qq -o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts="$state/parts"
        -o Dir::State::lists="$state/lists" -o Dir::Cache="$state/cache" -o APT::Sandbox::User="$(id -un)")
    if [ ! -f "$state/updated" ]; then
        mkdir -p "$state"/{parts,lists/partial,cache}
        # shellcheck disable=SC2016
        apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' "Codename: $(release)" | sort -u |
            sed 's/.*/deb [arch=arm64] &\ndeb-src &/' >"$state/parts/release.list"
        apt-get "${options[@]}" -o APT::Architectures::=arm64 update
        touch "$state/updated"
    fi
    apt-get "${options[@]}" -o APT::Architectures::=arm64 "$@"
}

release() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# need_source PACKAGE: unpacks it in $SOURCES/PACKAGE.
need_source() {
    local download=$SOURCES/$1.download
    [ ! -d "$SOURCES/$1" ] || return 0
    echo "Fetching the source of $1" >&2
    rm -rf "$download" && mkdir -p "$download"
    (cd "$download" && private_apt source "$1" >/dev/null 2>&1 || private_apt source "$1")
    mv "$download"/*/ "$SOURCES/$1"
    rm -r "$download"
}

# describe MODULE [LINKER FLAG ...]: tells pkg-config of a library.
describe() {
    printf 'Name: %s\nDescription: %s\nVersion: 1\nCflags: -I%s\nLibs: -L%s %s\n' \
        "$1" "$1" "$PREFIX/include" "$PREFIX/lib" "${*:2}" >"$PREFIX/lib/pkgconfig/$1.pc"
}

# archive NAME ARGUMENT ...: compiles the C files among the arguments into libNAME.a.
archive() {
    local name=$1 objects=$WORK/objects flags=() files=() argument
    for argument in "${@:2}"; do
        if [[ $argument = *.c ]]; then files+=("$PWD/$argument"); else flags+=("$argument"); fi
    done
    rm -rf "$objects" "$PREFIX/lib/lib$name.a" && mkdir -p "$objects"
    # shellcheck disable=SC2086 # CC and CFLAGS hold several words
    printf '%s\0' "${files[@]}" | (cd "$objects" &&
        xargs -0 -n 1 -P "$JOBS" $CC $CFLAGS -w -fPIC -fvisibility=hidden -DNDEBUG -I"$PREFIX/include" "${flags[@]}" -c)
    $AR rcs "$PREFIX/lib/lib$name.a" "$objects"/*
    rm -r "$objects"
}

# Each of these runs in the folder of its source.

build_protobuf-c() {
    install -D -m 644 protobuf-c/protobuf-c.h "$PREFIX/include/protobuf-c/protobuf-c.h"
    archive protobuf-c protobuf-c/protobuf-c.c
    describe libprotobuf-c -lprotobuf-c
}

build_xxhash() {
    cp xxhash.h "$PREFIX/include"
    describe libxxhash
}

build_jansson() {
    cp src/jansson.h "$PREFIX/include"
    sed 's/@json_inline@/inline/; s/@json_have_[a-z_]*@/1/' src/jansson_config.h.in >"$PREFIX/include/jansson_config.h"
    printf '#define HAVE_%s 1\n' STDINT_H UNISTD_H SYS_TIME_H GETTIMEOFDAY ATOMIC_BUILTINS >src/jansson_private_config.h
    archive jansson -DHAVE_CONFIG_H -I"$PWD/src" src/*.c
    describe jansson -ljansson
}

# Only what reads an archive. zlib takes macOS for Mac OS 9, and would define fdopen away.
build_zlib() {
    cp zlib.h zconf.h contrib/minizip/{unzip,ioapi}.h "$PREFIX/include"
    archive minizip -D_LARGEFILE64_SOURCE -Dfdopen=fdopen \
        {adler32,crc32,inffast,inflate,inftrees,zutil}.c contrib/minizip/{unzip,ioapi}.c
    describe minizip -lminizip
}

build_pcre2() {
    sed '1i #define PCRE2_STATIC' src/pcre2.h.generic >"$PREFIX/include/pcre2.h"
    cp src/pcre2_chartables.c.dist src/pcre2_chartables.c
    # shellcheck disable=SC2046
    archive pcre2-8 -include "$PWD/src/config.h.generic" -DPCRE2_CODE_UNIT_WIDTH=8 -DSUPPORT_UNICODE -DHAVE_MEMMOVE \
        $(sed -n '/^COMMON_SOURCES =/,/^$/p' Makefile.am | grep -o 'src/.*\.c\b') src/pcre2_chartables.c
    describe libpcre2-8 -lpcre2-8
}

# For the tests alone. It has its own build system, since it must find out much about the system.
build_check() {
    mkdir -p "$WORK/check" && cd "$WORK/check"
    { "$OLDPWD/configure" --host="$HOST" --prefix="$PREFIX" --disable-{shared,subunit,build-docs} CPPFLAGS=-D_GNU_SOURCE &&
        make -j"$JOBS" SUBDIRS="lib src" install; } >log 2>&1 || { tail -20 log >&2 && false; }
    # With _GNU_SOURCE it has C99's formats on Windows too, but its header would have them checked as Microsoft's.
    sed -i 's/CK_ATTRIBUTE_FORMAT(printf/CK_ATTRIBUTE_FORMAT(gnu_printf/' "$PREFIX/include/check.h"
    describe check -lcheck
}

# need_libraries [SOURCE PACKAGE ...]: those that are required, and any more. pkg-config then finds no others.
need_libraries() {
    local package
    mkdir -p "$PREFIX"/{include,lib/pkgconfig,built}
    for package in protobuf-c xxhash jansson zlib "$@"; do
        [ ! -f "$PREFIX/built/$package" ] || continue
        need_source "$package"
        echo "Building $package for $SYSTEM" >&2
        (cd "$SOURCES/$package" && "build_$package")
        touch "$PREFIX/built/$package"
    done
    export PKG_CONFIG=pkg-config PKG_CONFIG_LIBDIR=$PREFIX/lib/pkgconfig PKG_CONFIG_PATH=
}

# need_arm64_packages FOLDER PACKAGE ...: unpacks them there.
need_arm64_packages() {
    local folder=$1 file
    shift
    [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || return 0
    rm -rf "$folder" && mkdir -p "$folder"
    (cd "$folder" && private_apt download "${@/%/:arm64}")
    for file in "$folder"/*.deb; do
        dpkg-deb -x "$file" "$folder" && rm "$file"
    done
    echo "$*" >"$folder/packages"
}
