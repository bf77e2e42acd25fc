# shellcheck shell=bash
# Lua through ferry, against the same function in C through ferry, and against LuaJIT on one core.
ferry c++ -std=c++20 -O2 "$bench/loaded.cc" -o loaded

workloads=(black_scholes:1000000 lattice:4000 mandelbrot:200000 complex:100000)

# C that is built for this processor fuses multiplications and additions, and Lua never does.
TOLERANCE=1e-4  # fusing can change an escape count by a few

# against_c TITLE SCALE: the three take turns, so that a change in the machine's load hits them alike.
against_c() {
  rm -f ours fused plain
  for workload in "${workloads[@]}"; do
    name=${workload%:*} count=$((${workload#*:} * $2))
    ./loaded "$bench/inputs/$name.lua" $count >>ours
    ./loaded "$bench/inputs/$name.c" $count -march=native >>fused
    ./loaded "$bench/inputs/$name.c" $count >>plain
  done
  compare "$1" "C through ferry" ours fused
  compare "$1" "the same, unfused" ours plain
}

FERRY_DEVICE=cpu FERRY_THREADS=1 against_c "Lua on one CPU core" 1

if command -v luajit >/dev/null; then
  for workload in "${workloads[@]}"; do
    luajit "$bench/in_luajit.lua" "$bench/inputs/${workload%:*}.lua" "${workload#*:}"
  done >theirs
  compare "Lua on one CPU core" "LuaJIT" ours theirs
fi

if has_gpu; then FERRY_DEVICE=gpu against_c "Lua on the GPU" 64; fi
