#!/usr/bin/env bash
# Fuzzes the compiled kernel with atheris under AddressSanitizer: tests/kernel/fuzz.sh [SECONDS]
# Needs clang. A failing input lands in tests/kernel/findings/, where the tests replay it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -r "$root"/{tfredit,tests,setup.py,pyproject.toml,MANIFEST.in,README.md} "$work"
cd "$work"
rm -rf tfredit/kernel/*.so
python3 -m venv venv
CC=clang LDSHARED="clang -shared" CFLAGS="-fsanitize=address,fuzzer-no-link -fno-omit-frame-pointer" \
    venv/bin/pip install --quiet atheris --editable .
ls tfredit/kernel/_native*.so >/dev/null

mkdir -p corpus "$root/tests/kernel/findings"
runtime=$(venv/bin/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so
# Python's own allocator would hide the ends of small buffers from the sanitizer.
LD_PRELOAD=$runtime ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc venv/bin/python -m tests.kernel.fuzz \
    -max_total_time="${1:-600}" -max_len=1024 -print_final_stats=1 -artifact_prefix="$root/tests/kernel/findings/" corpus
