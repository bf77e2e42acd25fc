# shellcheck shell=bash disable=SC2046
# The GPU against hand-written CUDA, Numba and CuPy. `stream` moves 1 GiB.
if has_gpu; then
  build ferry-loops cuda-loops
  # The peers copy in each run, so ferry does too.
  FERRY_RESIDENT=off FERRY_DEVICE=gpu ./ferry-loops $(sizes gpu) launch 1024 >ours
  ./cuda-loops $(sizes gpu) >theirs
  compare "GPU" "CUDA" ours theirs
  ./cuda-loops launch 1024 >theirs
  compare "GPU, a warm launch and wait" "CUDA" ours theirs

  for library in Numba CuPy; do
    if python3 -c "import importlib.util as u; exit(not u.find_spec('${library,,}'))"; then
      NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS=0 python3 -B "$bench/in_${library,,}.py" $(sizes gpu) >theirs
      compare "GPU" $library ours theirs
    else
      echo "$library is not installed, so it is left out."
    fi
  done
fi
