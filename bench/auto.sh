# shellcheck shell=bash disable=SC2046
# `auto`, once warm, against the better of the CPU and the GPU. All times are end to end.
if has_gpu; then
  build ferry-loops
  end_to_end() { awk '{ print $1, $4, $3 }'; }
  for size in small:small large:gpu; do
    # The GPU's stencil would keep the CPU busy for too long.
    workloads=$(sizes "${size#*:}" | sed 's/^stencil 4096/stencil 2048/')
    # shellcheck disable=SC2086
    for device in cpu gpu; do FERRY_DEVICE=$device ./ferry-loops $workloads; done | end_to_end >theirs
    # shellcheck disable=SC2086
    WARM_UP_RUNS=100 FERRY_DEVICE=auto ./ferry-loops $workloads | end_to_end >ours
    END_TO_END=1 compare "auto, ${size%:*} sizes" "the better device" ours theirs
  done
fi
