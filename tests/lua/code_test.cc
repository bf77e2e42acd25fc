// Numeric code must lose its tags and allocations, and vectorise.
#include "lua/lua_fixture.hpp"
#include "runtime/kernels/check.hpp"

namespace ferry::test {
namespace {

struct Example {
  const char* name;
  const char* text;
};

const Example examples[] = {
    {"class_in_a_loop", R"(
       local V = {} V.__index = V
       function V.new(x, y) local self = setmetatable({}, V) self.x, self.y = x, y return self end
       function V.__mul(a, b) return V.new(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x) end
       local turn = V.new(0.6, 0.8)
       function f(x) local z = V.new(x, 0) while z.x < 9 do z = z * z * turn end return z.y end)"},
    {"small_arrays_in_a_loop", R"(
       local function step(a, u, v) local w = {} for i = 1, #u do w[i] = a * u[i] + v[i] end return w end
       function f(x) local y = {x, 0} for _ = 1, 100 do y = step(0.01, {y[2], -y[1]}, y) end return y[1] end)"},
    {"closures", R"(
       local function scaled(k) return function(t) k = k * t return k end end
       function f(x) local g = scaled(x) for _, c in ipairs({1, 2, x}) do x = x + g(c) end return x end)"},
    {"assertion_with_a_message", R"(
       function f(x)
         assert(x > 0, ("%g is not positive"):format(x))
         for _ = 1, 100 do x = x * x - 1 end
         return x
       end)"},
    {"filled_array", R"(
       function f(x)
         local v = {}
         for j = 0, 99 do v[j] = x * j end
         for i = 98, 0, -1 do for j = 0, i do v[j] = (v[j] + v[j + 1]) * x end end
         return v[0]
       end)"},
};

class LuaCode : public testing::TestWithParam<Example> {};

TEST_P(LuaCode, NeitherAllocatesNorTestsTypes) {
  const auto f = lua_function(GetParam().text);
  const detail::Column columns[] = {{nullptr, 8, 8, detail::Column::read},
                                    {nullptr, 8, 8, detail::Column::write}};
  const runtime::CheckResult result = runtime::check({1, f.entry().body, nullptr, columns, 2}, Device::cpu);
  EXPECT_GT(result.lanes, 1) << result.note;
  EXPECT_THAT(result.llvm, testing::HasSubstr("fmul <"));
  EXPECT_THAT(result.llvm, testing::Not(testing::HasSubstr("malloc")));
  EXPECT_THAT(result.llvm, testing::Not(testing::HasSubstr("ferry_raise_lua")));
}

TEST(LuaCounter, IsAnIntegerOnlyWhereALimitBoundsIt) {
  const auto counts_in_doubles = [](const std::string& test) {
    const auto f =
        lua_function("function f(x) local n = 0 while " + test + " do x, n = x * x, n + 1 end return n end");
    EXPECT_EQ(f(2), 3);
    const detail::Column columns[] = {{nullptr, 8, 8, detail::Column::read},
                                      {nullptr, 8, 8, detail::Column::write}};
    return runtime::check({1, f.entry().body, nullptr, columns, 2}, Device::cpu).llvm.find("fadd") !=
           std::string::npos;
  };
  EXPECT_FALSE(counts_in_doubles("n < 200 and x < 99"));
  EXPECT_TRUE(counts_in_doubles("n < 1e10 and x < 99"));
  EXPECT_TRUE(counts_in_doubles("x < 99 or n < 2"));
}

TEST(LuaClasses, ThatLookAlikeKeepTheirOwnMethods) {
  const auto f = lua_function(R"(
    local base = {scale = function(self, x) return self.k * x end}
    for k = 1, 30 do _G["class" .. k] = setmetatable({k = k, ["only" .. k] = true}, {__index = base}) end
    local last = setmetatable({}, {__index = class30})
    local function all(x) return )" +
                              [] {
                                std::string sum = "last:scale(x)";
                                for (int k = 1; k <= 30; ++k)
                                  sum += " + class" + std::to_string(k) + ":scale(x)";
                                return sum;
                              }() +
                              " end f = all");
  EXPECT_EQ(f(2), 990);
  const detail::Column columns[] = {{nullptr, 8, 8, detail::Column::read},
                                    {nullptr, 8, 8, detail::Column::write}};
  EXPECT_THAT(runtime::check({1, f.entry().body, nullptr, columns, 2}, Device::cpu).llvm,
              testing::Not(testing::HasSubstr("ferry_raise_lua")));
}

TEST(LuaClasses, MadeInALoopAreFollowedToTheLimit) {
  const auto f = lua_function(R"(
    function f(links)
      local object = {value = 7}
      for _ = 1, links do object = setmetatable({}, {__index = object}) end
      return object.value + (object.absent or 1)
    end)");
  for (const int links : {0, 1, 2, 5, 12}) EXPECT_EQ(f(links), 8);
  EXPECT_THAT([&] { f(13); }, fails_with("this chain of __index tables is too long"));
}

INSTANTIATE_TEST_SUITE_P(, LuaCode, testing::ValuesIn(examples),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace ferry::test
