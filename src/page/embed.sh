#!/bin/sh
# embed.sh HTML CSS SCRIPT ...: prints C that holds the page, as the two texts before and after its data.
# The modules become one script, since a page that is one file cannot import.
set -eu
html=$1 css=$2
shift 2

text() {
    echo "const unsigned char $1[] = {"
    od -A n -v -t u1 | sed 's/[0-9][0-9]*/&,/g'
    echo "0};"
}

echo '#include "src/page/page.h"'
{
    sed '/<!-- style -->/,$d' "$html"
    echo '<style>'
    cat "$css"
    echo '</style>'
    sed '1,/<!-- style -->/d; /<!-- data and script -->/,$d' "$html"
    echo '<script type="application/json" id="data">'
} | text page_opening
{
    echo '</script>'
    echo '<script type="module">'
    sed '/^import /d; s/^export //' "$@"
    echo '</script>'
    sed '1,/<!-- data and script -->/d' "$html"
} | text page_closing
