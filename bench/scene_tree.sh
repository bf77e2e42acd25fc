# shellcheck shell=bash
# A recursive ray tracer over a tree of 100,000 shared_ptrs to virtual shapes, against OpenMP on all cores.
if has_gpu; then
  build ferry-scene_tree openmp-scene_tree
  FERRY_DEVICE=gpu ./ferry-scene_tree scene-tree 100000 4 >ours
  ./openmp-scene_tree scene-tree 100000 4 >theirs
  # Paths part ways where the two compilers fuse differently.
  TOLERANCE=1e-3 END_TO_END=1 compare "A picture of a tree of virtual shapes" "g++ and OpenMP" ours theirs
fi
