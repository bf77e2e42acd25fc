# shellcheck shell=bash
# Lua through ferry, against the same function in C through ferry, and against LuaJIT on one core.
ferry c++ -std=c++20 -O2 "$bench/loaded.cc" -o loaded

# time_all ENDING SCALE COMMAND...
time_all() {
  for workload in black_scholes:1000000 lattice:4000 mandelbrot:200000 complex:100000; do
    "${@:3}" "$bench/inputs/${workload%:*}.$1" $((${workload#*:} * $2))
  done
}

# C may fuse a multiply and an add, and Lua may not, which can change an escape count by a few.
TOLERANCE=1e-4

FERRY_DEVICE=cpu FERRY_THREADS=1 time_all lua 1 ./loaded >ours
FERRY_DEVICE=cpu FERRY_THREADS=1 time_all c 1 ./loaded >theirs
compare "Lua on one CPU core" "C through ferry" ours theirs

if command -v luajit >/dev/null; then
  time_all lua 1 luajit "$bench/in_luajit.lua" >theirs
  compare "Lua on one CPU core" "LuaJIT" ours theirs
  paste ours theirs | awk '{ sum += log($5 / $2) } END { printf "geometric mean of the speed-ups: %.2fx\n", exp(sum / NR) }'
fi

if has_gpu; then
  FERRY_DEVICE=gpu time_all lua 64 ./loaded >ours
  FERRY_DEVICE=gpu time_all c 64 ./loaded >theirs
  compare "Lua on the GPU" "C through ferry" ours theirs
fi
