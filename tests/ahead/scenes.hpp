// What the tests of `ferry build` and of host programs share.
#pragma once

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {

/// Runs a script among copies of the inputs. $libs is what links ferry. `bare COMMAND` runs a command with a
/// copy of libferry.so that has no compiler beside it, and `quiet` shows messages only on failure.
inline Outcome run_script(const std::string& script, const std::string& device = "cpu") {
  const ScratchFolder folder;
  return shell("set -e; device=" + device + R"(
    cp -r $root/tests/ahead/inputs/* $root/examples/drop_in/inputs/* .
    export FERRY_CACHE=$PWD/cache FERRY_DEVICE=$device PKG_CONFIG_PATH=$bin/../lib/pkgconfig
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
           OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_plm_rsh_agent=false
    libs="$(pkg-config --libs ferry) -Wl,-rpath,$bin/../lib"
    mkdir runtime; cp $bin/../lib/libferry.so.0 runtime
    bare() { LD_LIBRARY_PATH=$PWD/runtime:$LD_LIBRARY_PATH FERRY_CACHE=off "$@"; }
    quiet() { "$@" 2>messages || { cat messages >&2; return 1; }; }
  )" + script);
}

}  // namespace ferry::test
