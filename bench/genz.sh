# shellcheck shell=bash
# Not speed but honesty: error estimates in several dimensions, against libcubature's and GSL's.
ferry c++ -std=c++20 -O2 -march=native "$bench/genz.cc" -lcubature -lgsl -lgslcblas -o genz
./genz
