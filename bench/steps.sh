# shellcheck shell=bash
# Warm steps of simulations over std::vector, against the same code over ferry::Array, in CUDA and with OpenMP.
# WORKLOADS="cg mesh" picks some of step_sizes.txt, SIZE=small its other column, and FERRY_DEVICE the device.
export END_TO_END=1
if has_gpu; then
  export FERRY_DEVICE=${FERRY_DEVICE:-gpu}
  sides=(ferry arrays cuda openmp)
else
  export FERRY_DEVICE=${FERRY_DEVICE:-cpu}
  sides=(ferry arrays openmp)
fi
build "${sides[@]/%/-steps}"

# A side that fails or hangs leaves the other rows standing.
wrong=0
for side in "${sides[@]}" "${sides[@]::${#sides[@]}-1}"; do  # all but OpenMP take a second turn
  while read -r workload size steps; do
    timeout 60 "./$side-steps" "$workload" "$size" "$steps" ||
      { echo "FAILED: $side-steps $workload $size $steps" >&2; wrong=1; }
  done < <(step_sizes "${SIZE:-large}") >>"$side"
done

title="A step over vectors on $FERRY_DEVICE"
compare "$title" "ferry::Array" ferry arrays || wrong=1
if has_gpu; then compare "$title" "CUDA" ferry cuda || wrong=1; fi
compare "$title" "g++ and OpenMP" ferry openmp || wrong=1
[ $wrong = 0 ]
