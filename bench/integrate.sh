# shellcheck shell=bash
# A million bound integrals against GSL's qags.
ferry c++ -std=c++20 -O2 -march=native "$bench/integrate.cc" -o ferry-integrals
g++ -std=c++20 -O3 -march=native -fno-math-errno -fopenmp -DGSL "$bench/integrate.cc" -lgsl -lgslcblas -o gsl-integrals

FERRY_DEVICE=cpu FERRY_THREADS=1 ./ferry-integrals >ours
OMP_NUM_THREADS=1 ./gsl-integrals >theirs
compare "Integrals, one core" "GSL" ours theirs

if has_gpu; then
  FERRY_DEVICE=gpu ./ferry-integrals >ours
  ./gsl-integrals >theirs
  compare "Integrals, GPU" "GSL on $(nproc) cores" ours theirs
fi
