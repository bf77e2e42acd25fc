# shellcheck shell=bash
# From a small C file to its results: `ferry map` against Clang, and a first GPU launch against NVRTC.
export END_TO_END=1
source=$bench/inputs/black_scholes.c

# time_command NAME COMMAND...: its output is a heading and then rows that end in a result.
time_command() {
  local start=$EPOCHREALTIME
  "${@:2}" >table.csv
  local end=$EPOCHREALTIME
  awk -F, -v name="$1" -v start="$start" -v end="$end" '
    NR > 1 { total += $NF } END { printf "%s %.6f %.15g\n", name, end - start, total }' table.csv
}
with_ferry() { ferry map "$source" -march=native --fn f --range x=0:1:101 --device cpu; }
with_clang() { clang-22 -O2 -march=native -include "$source" main.c -lm -o program && ./program; }
cat >main.c <<'END'
#include <stdio.h>
int main(void) {
  puts("x,f");
  for (int i = 0; i <= 100; ++i) printf("%.17g,%.17g\n", i / 100.0, f(i / 100.0));
}
END

: >ours
: >theirs
for attempt in 1 2 3 4 5; do
  export FERRY_CACHE=$PWD/cpu-cache-$attempt
  for state in cold warm; do time_command $state with_ferry; done >>ours
  time_command cold with_clang | sed 'p; s/^cold/warm/' >>theirs
done
compare "Start of ferry map on the CPU" "Clang, then its program" ours theirs

if has_gpu; then
  build ferry-first_launch nvrtc-first_launch
  : >ours
  : >theirs
  plugins=$(dirname "$(command -v ferry)")/../lib/ferry
  # empty_caches NAME: they then hold only the kernels with which the programs start the GPU.
  empty_caches() {
    export FERRY_CACHE=$PWD/gpu-cache-$1 CUDA_CACHE_PATH=$PWD/driver-cache-$1
    mkdir -p gpu-cache-0 driver-cache-0
    [ "$1" = 0 ] || { cp -r gpu-cache-0 "$FERRY_CACHE" && cp -r driver-cache-0 "$CUDA_CACHE_PATH"; }
  }
  empty_caches 0
  ./ferry-first_launch
  ./nvrtc-first_launch
  for attempt in 1 2 3 4; do
    empty_caches $attempt
    for state in cold warm; do echo "$state $(./ferry-first_launch "$source")"; done >>ours
    ./nvrtc-first_launch "$source" | sed 's/^/cold /p; s/^cold/warm/' >>theirs
    empty_caches loaded-$attempt
    echo "compiler-loaded $(./ferry-first_launch "$source" "$plugins"/libferry-{clang,compiler}.so)" >>ours
    echo "compiler-loaded $(./nvrtc-first_launch "$source" libnvrtc.so)" >>theirs
  done
  compare "Source to first result on the GPU" "NVRTC and the driver's JIT" ours theirs
fi
