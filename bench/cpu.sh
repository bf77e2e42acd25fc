# shellcheck shell=bash disable=SC2046
# One core against the best of g++ and Clang and against hand-written SIMD, and all cores against OpenMP.
build ferry-loops gcc-loops fast-math-loops clang-loops simd-loops
export FERRY_DEVICE=cpu
compilers() { for program in gcc fast-math clang; do "./$program-loops" "$@"; done; }

FERRY_THREADS=1 ./ferry-loops $(sizes core memory) >ours
OMP_NUM_THREADS=1 compilers $(sizes core memory) >theirs
compare "One core, memory-bound" "g++ or Clang" ours theirs

FERRY_THREADS=1 ./ferry-loops $(sizes core compute) >ours-alone
OMP_NUM_THREADS=1 compilers $(sizes core compute) >theirs-alone
compare "One core, compute-bound" "g++ or Clang" ours-alone theirs-alone

./simd-loops $(sizes core compute) >theirs
compare "One core, compute-bound" "hand-written SIMD" ours-alone theirs

./ferry-loops $(sizes cores) >ours
compilers $(sizes cores) >theirs
compare "All cores" "OpenMP" ours theirs

# scaling ALONE TOGETHER: the time on all cores for as many lattices as one core does in a second.
scaling() {
  awk -v few="$(sizes core | sed -n 's/^lattice //p')" -v many="$(sizes cores | sed -n 's/^lattice //p')" '
    $1 == "lattice" && (!(FILENAME in best) || $2 < best[FILENAME]) { best[FILENAME] = $2; answer = $3 }
    END { print "lattice", (best[ARGV[2]] / many) / (best[ARGV[1]] / few), answer }' "$1" "$2"
}
compare "All cores, a second of one core's work" "OpenMP" <(scaling ours-alone ours) <(scaling theirs-alone theirs)
