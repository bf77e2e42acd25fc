# shellcheck shell=bash
# Reductions, a scan, a filter and a sort over std::vector: against CUB on a GPU, plain loops on one core, and
# std::execution with oneTBB on all. SIZE=small only checks that they agree.
export END_TO_END=1

# work COUNT: each workload with its size.
work() {
  local count=$1
  [ "${SIZE:-}" != small ] || count=40001
  echo dot "$count" min-index "$count" histogram $((count / 4)) scan "$count" copy_if "$count" sort $((count / 4))
}

programs=({ferry,plain,tbb}-algorithms)
if has_gpu; then programs+=(cub-algorithms); fi
build "${programs[@]}"

wrong=0
if has_gpu; then
  for bits in 26 20; do
    work $((1 << bits)) | FERRY_DEVICE=gpu xargs ./ferry-algorithms >ours
    work $((1 << bits)) | xargs ./cub-algorithms >theirs
    compare "Algorithms on the GPU, 2^$bits elements" "CUB" ours theirs || wrong=1
  done
fi
work $((1 << 23)) | FERRY_DEVICE=cpu FERRY_THREADS=1 xargs ./ferry-algorithms >ours
work $((1 << 23)) | xargs ./plain-algorithms >theirs
compare "Algorithms on one core" "plain loops" ours theirs || wrong=1
work $((1 << 24)) | FERRY_DEVICE=cpu xargs ./ferry-algorithms >ours
work $((1 << 24)) | xargs ./tbb-algorithms >theirs
compare "Algorithms on all cores" "oneTBB" ours theirs || wrong=1
[ $wrong = 0 ]
