// Compiled as `ferry c++` would, so that its closures can run on any device.
#include <functional>

#include "lua/lua_fixture.hpp"

namespace ferry::test {
namespace {

class LuaInClosure : public OnDevice {};

TEST_P(LuaInClosure, SitsInAStdFunctionBesideCxx) {
  const auto f = lua_function(R"(local weights = {low = 2, high = 3}
    function f(x)
      local list = {}
      for i = 1, x do list[#list + 1] = i * weights[i < 3 and "low" or "high"] end
      return list[#list]
    end)");
  const std::vector<std::function<double(double)>> functions{f.pointer(), [](double x) { return -x; }, f};
  std::vector<double> results(4);
  const auto run = [&](double first) {
    for_each(results.size(), [&](std::size_t i) { results[i] = functions[i % 3](first + i); }, options);
  };
  run(1);
  EXPECT_THAT(results, testing::ElementsAre(2, -2, 9, 12));
  EXPECT_THAT([&] { run(0); }, fails_with("model.lua:2: the function returned a nil value", "x = 0"));
}

FERRY_ON_EVERY_DEVICE(LuaInClosure);

}  // namespace
}  // namespace ferry::test
