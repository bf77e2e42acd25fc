# shellcheck shell=bash
# Whole processes of 1,000 steps: `auto` against the better of the CPU and the GPU. Each device's first process
# has empty caches, and its later one has what the first left. WORKLOADS picks others of step_sizes.txt.
if has_gpu; then
  build ferry-steps

  # time_processes DEVICE
  time_processes() {
    for column in small large; do
      WORKLOADS=${WORKLOADS:-cg stencil} step_sizes $column | while read -r workload size _; do
        caches=$PWD/caches-$1-$workload-$column
        for process in first later; do
          start=$EPOCHREALTIME
          FERRY_DEVICE=$1 FERRY_CACHE=$caches/ferry CUDA_CACHE_PATH=$caches/driver \
            ./ferry-steps "$workload" "$size" 1000 >row
          awk -v name="$workload-$column-$process" -v start="$start" -v end="$EPOCHREALTIME" \
            '{ printf "%s %.6f %s\n", name, end - start, $3 }' row
        done
      done
    done
  }
  time_processes auto >ours
  for device in cpu gpu; do time_processes $device; done >theirs
  END_TO_END=1 compare "auto, a process of 1,000 steps" "the better device" ours theirs
fi
