# shellcheck shell=bash disable=SC2046
# One core against the best of g++ and Clang and against hand-written SIMD, and all cores against OpenMP.
build ferry-loops gcc-loops fast-math-loops clang-loops simd-loops
export FERRY_DEVICE=cpu
compilers() { for program in gcc fast-math clang; do "./$program-loops" "$@"; done; }

# The sides take turns, since a shared machine's speed drifts.
for _ in 1 2 3; do
  FERRY_THREADS=1 ./ferry-loops $(sizes core memory) >>ours-memory
  OMP_NUM_THREADS=1 compilers $(sizes core memory) >>theirs-memory
  FERRY_THREADS=1 ./ferry-loops $(sizes core compute) >>ours-alone
  ./simd-loops $(sizes core compute) >>by-hand
  OMP_NUM_THREADS=1 compilers $(sizes core compute) >>theirs-alone
  ./ferry-loops $(sizes cores) >>ours-together
  compilers $(sizes cores) >>theirs-together
done
compare "One core, memory-bound" "g++ or Clang" ours-memory theirs-memory
compare "One core, compute-bound" "g++ or Clang" ours-alone theirs-alone
compare "One core, compute-bound" "hand-written SIMD" ours-alone by-hand
compare "All cores" "OpenMP" ours-together theirs-together

# scaling ALONE TOGETHER: the time on all cores for as many lattices as one core does in a second.
scaling() {
  awk -v few="$(sizes core | sed -n 's/^lattice //p')" -v many="$(sizes cores | sed -n 's/^lattice //p')" '
    $1 == "lattice" && (!(FILENAME in best) || $2 < best[FILENAME]) { best[FILENAME] = $2; answer = $3 }
    END { print "lattice", (best[ARGV[2]] / many) / (best[ARGV[1]] / few), answer }' "$1" "$2"
}
compare "All cores, a second of one core's work" "OpenMP" <(scaling ours-alone ours-together) \
  <(scaling theirs-alone theirs-together)
