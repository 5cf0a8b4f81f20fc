#!/usr/bin/env bash
# Runs a command with NOISYAG_TEST_PYTHON naming a Windows Python under Wine, which imports this
# checkout. The first call sets it up, which needs wine, binutils and micromamba, and takes 4 GB.
set -euo pipefail
cd "$(dirname "$0")/.."

folder="${NOISYAG_WINE:-$HOME/.cache/noisyag/wine}"
python="$folder/python"
site="$python/Lib/site-packages"
export WINEPREFIX="$folder/prefix" WINEDEBUG=-all
export WINEDLLOVERRIDES="ucrtbase=n,b"  # numpy needs functions that Wine's own lacks.
export KMP_AFFINITY=disabled            # Torch's OpenMP cannot read Wine's processors.

install_python() {
  micromamba create -q -y -p "$python" --platform win-64 -c conda-forge python=3.11
  python3 -m venv "$folder/uv"
  "$folder/uv/bin/pip" install -q uv
  wine wineboot --init

  # Wheels written in Rust take random bytes from a library that Wine 8 lacks.
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' \
    > "$folder/random.def"
  ld -m i386pep --dll -e 0 "$folder/random.def" \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
  touch "$folder/ready"
}

trap 'wineserver -k || true' EXIT  # Ends what still runs in this prefix, and nothing else.
[ -e "$folder/ready" ] || install_python
"$folder/uv/bin/uv" pip install -q --python "$folder/uv/bin/python" --target "$site" \
  --python-version 3.11 --python-platform x86_64-pc-windows-msvc \
  -r pyproject.toml -c constraints.txt
echo "Z:$PWD" > "$site/noisyag.pth"

export NOISYAG_TEST_PYTHON="wine $python/python.exe"
wineserver --persistent && wine wineboot  # Or Wine's services would inherit a command's output.
# Its Python takes only pipes as standard streams. A server that is left would keep them open.
true | (trap 'wineserver -k' EXIT && "$@") 2>&1 | cat
