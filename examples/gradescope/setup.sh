#!/usr/bin/env bash
# Gradescope runs this once, to build the image. Its own harness needs the system's python3, which
# is too old for minigrad, so uv sets up another beside this script and the system stays as it is.
set -euo pipefail
cd "$(dirname "$0")"

if ! ls minigrad-*.whl >/dev/null 2>&1; then
  echo "Put minigrad's wheel beside setup.sh in the zip: pip wheel --no-deps makes it." >&2
  exit 1
fi
python3 -m pip install --quiet --target uv uv
export UV_PYTHON_INSTALL_DIR="$PWD/python"
uv/bin/uv venv --python 3.12 venv
uv/bin/uv pip install --python venv --compile-bytecode minigrad-*.whl
venv/bin/minigrad --version
