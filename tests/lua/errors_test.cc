#include <fmt/format.h>

#include "lua/lua_fixture.hpp"
#include "runtime/load/source.hpp"

namespace ferry::test {
namespace {

class LuaFailure : public OnDevice {};

TEST_P(LuaFailure, StopsOnlyAnItemThatMeetsIt) {
  const auto f = lua_function(R"(local market = {}
    function f(x)
      if x == 2 then return market.rate * x end
      if x == 3 then error("bad " .. x / 2) end
      if x == 4 then pcall(io.write, x) end
      if x == 5 then return end
      return x
    end)");
  const auto with = [&](double x) { return [&, x] { map(f, std::vector{0.0, x, 1.0}, options); }; };
  EXPECT_THAT(with(2), fails_with("model.lua:3: attempt to perform arithmetic on field 'rate' (a nil value)",
                                  "x = 2"));
  EXPECT_THAT(with(3), fails_with("model.lua:4: bad 1.5", "x = 3"));
  EXPECT_THAT(with(4), fails_with("model.lua:5: io.write is not compiled", "x = 4"));
  EXPECT_THAT(with(5), fails_with("model.lua:2: the function returned a nil value", "x = 5"));
  EXPECT_THAT(map(f, std::vector{0.0, 1.0}, options), testing::ElementsAre(0, 1));
}

FERRY_ON_EVERY_DEVICE(LuaFailure);

TEST(LuaLoad, ABrokenFileLeavesTheHostRunning) {
  const auto loading = [](const char* text) { return [=] { lua_function(text); }; };
  EXPECT_THAT(loading("function f(x)\n return x +\nend"),
              fails_with("model.lua:3: unexpected symbol near 'end'"));
  EXPECT_THAT(loading("\nerror('no data')"), fails_with("model.lua:2: no data"));
  EXPECT_THAT(loading("error({})"), fails_with("error object is a table value"));
  EXPECT_THAT(loading("os.exit(1)"), fails_with("model.lua:1: os.exit"));
  EXPECT_THAT(loading("require('absent')"), fails_with("module 'absent' not found"));
  EXPECT_THAT(loading("local function f(x) return x end"), fails_with("'f' is local"));
  EXPECT_THAT(loading("function g(x) return x end"), fails_with("no function 'f'"));
  EXPECT_THAT([] { load({"a.lua", "b.c"}); }, fails_with("a.lua"));
  EXPECT_EQ(lua_function("function f(x) return -x end")(2), -2);
}

TEST(LuaRefusal, GivesTheLineTheCallerAndARemedy) {
  const std::pair<const char*, const char*> refused[] = {
      {"print(x)", "print is not compiled; items do no input or output"},
      {"os.time()", "os.time is not compiled; call it when the file loads"},
      {"coroutine.yield()", "coroutine.yield is not compiled; use a loop"},
      {"math.random()", "math.random is not compiled; all items would share its state"},
      {"total = x", "this sets the global 'total', which all items share; items run in parallel"},
      {"calls = calls + 1", "this sets the upvalue 'calls'"},
      {"list.last = x", "this sets 'last' of a table that all items share"},
      {"cache[x] = x", "this adds an element to a table that all items share"},
      {"list[x] = {}", "this stores a table value in a table that all items share"},
      {"list[1] = x", "every item would write to the same elements"},
  };
  std::string text = "local calls, list, cache = 0, {1, 2}, {}\nlocal function g(x)\n";
  for (std::size_t i = 0; i < std::size(refused); ++i)
    text += fmt::format("if x == {} then {} end\n", i, refused[i].first);
  text += "end function f(x) g(x) return x end";
  const auto source = runtime::load_source({{"model.lua", true, text}}, {});
  const runtime::LoadedFunction function = runtime::find_function(*source, "f");
  ASSERT_EQ(function.refusals.size(), std::size(refused));
  for (std::size_t i = 0; i < std::size(refused); ++i) {
    const std::string message = fmt::format("model.lua:{}: {}", i + 3, refused[i].second);
    EXPECT_THAT(function.refusals,
                testing::Contains(testing::AllOf(testing::StartsWith(message),
                                                 testing::EndsWith("called from model.lua:13"))));
    EXPECT_THAT([&] { reinterpret_cast<double (*)(double)>(function.address)(static_cast<double>(i)); },
                fails_with(message));
  }
}

TEST(LuaInteger, KeepsEveryBitOrFails) {
  constexpr std::int64_t odd = (std::int64_t{1} << 53) + 1;
  const Module module = load_string("function f(x) return 9007199254740992LL + x end", "model.lua");
  const auto wide = module.function<std::int64_t(std::int64_t)>("f");
  EXPECT_EQ(wide(1), odd);
  EXPECT_THAT([&] { wide(odd); }, fails_with("model.lua:1: argument 1 is an integer beyond 2^53"));
  const auto real = module.function<double(double)>("f");
  EXPECT_EQ(real(2), 0x1p53 + 2);
  EXPECT_THAT([&] { real(1); }, fails_with("model.lua:1:", "a double cannot hold"));
  const auto narrow = module.function<int(double)>("f");
  EXPECT_EQ(narrow(-0x1p53 + 5), 5);
  EXPECT_THAT([&] { narrow(1); }, fails_with("model.lua:1:", "the result's type cannot hold"));
}

TEST(LuaLimit, EndsInAnErrorAndNotACrash) {
  const auto f = lua_function(R"(local function deep(x) return 1 + deep(x) end
    function f(x)
      if x == 1 then return deep(x) end
      local list = {}
      for i = 1, x do list[i] = i end
      if x == 100 then return math.max(unpack(list)) end
      return #tostring(list)
    end)");
  EXPECT_THAT([&] { f(1); }, fails_with("model.lua:1: stack overflow"));
  EXPECT_THAT([&] { f(1e9); }, fails_with("model.lua:2: an item needs more memory"));
  EXPECT_THAT([&] { f(100); }, fails_with("model.lua:6: this unpacks too many values"));
  EXPECT_THAT([&] { f(2); }, fails_with("model.lua:7: this looks into a string whose text is not kept"));
}

}  // namespace
}  // namespace ferry::test
