#!/bin/bash
# A CMake project fetches ferry from a git repository and builds it. The objects come from the main build's
# ccache, which needs the same relative paths: the build in the folder `build` of the sources.
. "$(dirname "$0")/common.sh"

setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
launcher=$(setting CMAKE_CXX_COMPILER_LAUNCHER | sed 's/CCACHE_BASEDIR=[^;]*;//')
if [[ $launcher != *ccache || ! $build -ef $source/build ]]; then
  echo "skipped: this would compile all of ferry again; configure with make"
  exit 77
fi
export CCACHE_BASEDIR=$work

mkdir origin
cp -r "$source"/{CMakeLists.txt,NOTICE,cmake,docs,include,src} origin
quiet git -C origin init -b main
git -C origin add .
quiet git -C origin -c user.name=test -c user.email=test@example.invalid commit -m Sources

run_project -DFERRY_URL="file://$work/origin" -DFERRY_FOLDER="$work/ferry" \
  -DFERRY_LIBDEVICE="$(setting FERRY_LIBDEVICE)" -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher"
expect 4.49 first_price ferry/build/bin/ferry
