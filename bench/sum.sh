# shellcheck shell=bash
# A sum over 2^28 doubles on the GPU against CUB's.
if has_gpu; then
  ferry c++ -std=c++20 -O2 -march=native "$bench/sum.cc" -o ferry-sum
  nvcc -O3 -arch=native -std=c++17 "$bench/sum.cu" -o cub-sum
  FERRY_DEVICE=gpu ./ferry-sum >ours
  ./cub-sum >theirs
  compare "Sum" "CUB" ours theirs
fi
