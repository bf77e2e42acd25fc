# shellcheck shell=bash
# Kernels against the best of g++ and Clang on one core, and against hand-written CUDA.
ferry c++ -std=c++20 -O2 "$bench/loops.cc" -o ferry-loops

serial=(-std=c++20 -O3 -march=native -fno-math-errno -DSERIAL "$bench/loops.cc")
g++ "${serial[@]}" -o gcc-loops
clang++-22 "${serial[@]}" -fveclib=libmvec -o clang-loops
FERRY_DEVICE=cpu FERRY_THREADS=1 ./ferry-loops >ours
{ ./gcc-loops; ./clang-loops; } >theirs
# Fusing a multiply and an add can change an escape count by a few.
TOLERANCE=1e-4 compare "One CPU core" "g++ or Clang" ours theirs

if has_gpu; then
  nvcc -O3 -arch=native -std=c++17 --extended-lambda "$bench/by_hand.cu" -o cuda-loops
  FERRY_DEVICE=gpu ./ferry-loops gpu >ours
  ./cuda-loops >theirs
  TOLERANCE=1e-4 compare "GPU kernels" "CUDA" ours theirs
fi
