#pragma once

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {

/// Runs a script among copies of the inputs, with a cache of its own.
class WithInputs : public OnDevice {
 protected:
  Outcome run(const std::string& script) const {
    return shell("set -e; cp $root/tests/linking/inputs/* .; export FERRY_CACHE=$PWD/cache FERRY_DEVICE=" +
                 GetParam() + "\nhere='-L. -Wl,-rpath,.'\n" + script);
  }

  bool on_cpu() const { return GetParam() == "cpu"; }

 private:
  ScratchFolder folder_;
};

}  // namespace ferry::test
