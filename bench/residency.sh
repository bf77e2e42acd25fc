# shellcheck shell=bash
# What it costs to keep ordinary memory on the card, where the host touches it or no GPU is used.
# WORKLOADS picks among one-element, whole-block, rewrite and library-calls.
doubles=$((1 << 25))  # 256 MiB
programs=(ferry-library_calls clang-library_calls)
if has_gpu; then programs+=(ferry-residency arrays-residency cuda-residency); fi
build "${programs[@]}"

if has_gpu && is_wanted one-element; then
  FERRY_DEVICE=gpu ./ferry-residency one-element $doubles 200 >ours
  ./cuda-residency one-element $doubles 200 >theirs
  compare "The host touches one element; end to end is with the step" "cudaMemcpy" ours theirs
fi

if has_gpu && is_wanted whole-block; then
  FERRY_DEVICE=gpu ./ferry-residency whole-block $doubles 12 >ours
  FERRY_DEVICE=gpu FERRY_RESIDENT=off ./arrays-residency whole-block $doubles 12 >theirs
  compare "The host reads 256 MiB; end to end is with the step" "an Array's staged copy" ours theirs
fi

if has_gpu && is_wanted rewrite; then
  rewrite() {
    FERRY_DEVICE=gpu ./ferry-residency rewrite-small $((1 << 17)) 400
    FERRY_DEVICE=gpu ./ferry-residency rewrite-large $((1 << 23)) 40
  }
  rewrite >ours
  FERRY_RESIDENT=off rewrite >theirs
  END_TO_END=1 compare "The host rewrites everything between launches" "FERRY_RESIDENT=off" ours theirs
fi

if is_wanted library-calls; then
  : >ours
  : >theirs
  for _ in 1 2 3; do
    FERRY_DEVICE=auto ./ferry-library_calls >>ours
    ./clang-library_calls >>theirs
  done
  END_TO_END=1 compare "100,000 calls in a program that uses no GPU" "the program without ferry" ours theirs
fi
