# shellcheck shell=bash
# BabelStream's five loops over three malloc'ed blocks of 256 MiB, against CUDA.
if has_gpu; then
  build ferry-pointers cuda-pointers
  FERRY_DEVICE=gpu ./ferry-pointers five-loops $((1 << 25)) 50 >ours
  ./cuda-pointers five-loops $((1 << 25)) 50 >theirs
  END_TO_END=1 compare "Streaming over plain pointers" "CUDA" ours theirs
fi
