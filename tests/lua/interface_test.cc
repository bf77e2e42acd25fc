#include <malloc.h>

#include <thread>

#include "lua/lua_fixture.hpp"

namespace ferry::test {
namespace {

using testing::ElementsAre;

class LuaInterface : public OnDevice {};

TEST_P(LuaInterface, ConvertsIntegersFloatsAndBooleans) {
  const Module module =
      load_string("function f(n, scale, negate) return negate and -n * scale or n * scale end", "model.lua");
  const auto f = module.function<int(short, float, bool)>("f");
  EXPECT_THAT(map(f, std::vector<short>{-3, 5}, 1.5F, true, options), ElementsAre(4, -7));
  EXPECT_EQ(f(3, 2, false), 6);
}

TEST_P(LuaInterface, OneFunctionReadsWhatAnotherWrote) {
  const Module module = load_string(R"(
    local list, array = {0, 0, 0}, require("ffi").new("int[5]")
    function put(i) list[i], array[i] = i / 2, i * 10 end
    function get(i) return list[i] + array[i] end)",
                                    "model.lua");
  const auto get = module.function<double(double)>("get");
  const auto put = module.function<void(double)>("put");
  map(put, std::vector{1.0, 3.0}, options);
  EXPECT_THAT((std::array{get(1), get(2), get(3)}), ElementsAre(10.5, 0, 31.5));
  EXPECT_THAT([&] { put(4); }, fails_with("model.lua:3: this adds an element"));
}

FERRY_ON_EVERY_DEVICE(LuaInterface);

TEST(LuaModule, FindsFunctionsInTables) {
  const Module module = load_string(R"(
    model = {twice = function(x) return 2 * x end}
    root = math.sqrt
    return {big = function() return 2LL ^ 62 + 1 end})",
                                    "model.lua");
  EXPECT_THAT(module.function_names(), ElementsAre("big", "model.twice", "root"));
  EXPECT_EQ(module.function<double(double)>("root")(9), 3);
  EXPECT_EQ(module.function<std::int64_t()>("big")(), (std::int64_t{1} << 62) + 1);
  EXPECT_THAT([&] { module.function<double(double, double)>("model.twice"); },
              fails_with("model.lua:2", "takes 1: (x)"));
  EXPECT_THAT([&] { module.function<double(double*)>("model.twice"); }, fails_with("only bool, integers"));
}

TEST(LuaPointer, ServesManyThreadsAndFreesWhatItAllocates) {
  const auto f = lua_function(R"(function f(n)
      local list = {}
      for i = 1, n do list[i] = {i} end
      return list[n][1]
    end)");
  const auto work = [pointer = f.pointer()] {
    for (int n = 1; n <= 1000; ++n) ASSERT_EQ(pointer(n), n);
  };
  const std::size_t before = mallinfo2().uordblks;
  {
    const std::jthread first(work), second(work);
    work();
  }
  EXPECT_LT(mallinfo2().uordblks, before + (1 << 20));
}

}  // namespace
}  // namespace ferry::test
