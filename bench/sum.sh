# shellcheck shell=bash
# The kernel of a sum over 2^28 doubles against CUB's.
if has_gpu; then
  ferry c++ -std=c++20 -O2 "$bench/sum.cc" -o ferry-sum
  nvcc -O3 -arch=native -std=c++17 "$bench/sum.cu" -o cub-sum
  FERRY_DEVICE=gpu ./ferry-sum >ours
  ./cub-sum >theirs
  compare "Sum, kernel alone" "CUB" ours theirs
fi
