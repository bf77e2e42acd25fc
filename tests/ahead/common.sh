# What the two tests of packages share. Both take the source and build folders, and work outside them.
set -euo pipefail
# shellcheck disable=SC2034 # the tests use them
source=$1 build=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source/examples/options" "$source/tests/ahead/inputs/project" .
export FERRY_DEVICE=emulated

quiet() { "$@" >"$work/log" 2>&1 || { cat "$work/log"; return 1; }; }

# expect TEXT COMMAND...
expect() {
  local printed
  printed=$("${@:2}")
  [ "$printed" = "$1" ] || { echo "${*:2} printed '$printed', not '$1'"; return 1; }
}

# Builds the user's project with GCC, passing the arguments to CMake, and runs it.
run_project() {
  quiet cmake -S project -B project/out -G Ninja -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ \
    -DOPTIONS="$work/options" "$@"
  quiet cmake --build project/out
  expect 9 project/out/closure
  expect 4.49 project/out/prices
}

first_price() { "$1" map options/*.c --fn price --in options/options.csv | awk -F, 'NR == 2 { printf "%.2f", $NF }'; }
