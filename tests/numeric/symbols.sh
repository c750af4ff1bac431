#!/bin/sh
# The shared library must not be able to print or end its host, and must export only the public API.
set -eu
imports=$(nm -D --undefined-only --format=just-symbols --without-symbol-versions "$1")
exports=$(nm -D --defined-only --format=just-symbols "$1")
status=0
echo "$imports" | grep -Ex '_?exit|_Exit|abort|raise|__assert_fail|(__)?v?printf(_chk)?|puts|putchar|perror|stdout|stderr' && status=1
echo "$exports" | grep -v '^wilks_' && status=1
echo "$exports" | grep -qx wilks_version
exit $status
