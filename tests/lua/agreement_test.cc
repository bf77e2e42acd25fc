// Compiled functions against LuaJIT's interpreter.
#include <fmt/format.h>
#include <lua.hpp>

#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>

#include "lua/lua_fixture.hpp"

namespace ferry::test {
namespace {

namespace fs = std::filesystem;

class Interpreter {
 public:
  Interpreter() : state_(luaL_newstate(), lua_close) {
    luaL_openlibs(state());
    luaJIT_setmode(state(), 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
  }

  void run_file(const fs::path& path) {
    lua_getglobal(state(), "package");
    lua_pushstring(state(), (path.parent_path() / "?.lua").c_str());
    lua_setfield(state(), -2, "path");
    if (luaL_dofile(state(), path.c_str())) throw std::runtime_error(lua_tostring(state(), -1));
  }

  std::string run_random_program(int seed, int count) {
    run_file(FERRY_ROOT "/tests/lua/random_program.lua");
    lua_pushinteger(state(), seed);
    lua_pushinteger(state(), count);
    lua_call(state(), 2, 1);
    std::string text = lua_tostring(state(), -1);
    if (luaL_dostring(state(), text.c_str())) throw std::runtime_error(lua_tostring(state(), -1));
    return text;
  }

  int count() {
    lua_getglobal(state(), "count");
    return static_cast<int>(lua_tointeger(state(), -1));
  }

  /// Nothing if it fails or gives no number.
  std::optional<double> call(std::initializer_list<double> arguments) {
    lua_settop(state(), 0);
    lua_getglobal(state(), "f");
    for (double argument : arguments) lua_pushnumber(state(), argument);
    const bool failed = lua_pcall(state(), static_cast<int>(arguments.size()), 1, 0) != 0;
    return failed || lua_type(state(), -1) != LUA_TNUMBER ? std::nullopt
                                                          : std::optional(lua_tonumber(state(), -1));
  }

  /// That of the latest call, which failed.
  std::string message() { return lua_tostring(state(), -1); }

 private:
  lua_State* state() { return state_.get(); }

  std::unique_ptr<lua_State, void (*)(lua_State*)> state_;
};

std::vector<double> inputs() {
  std::vector<double> xs(16);
  for (std::size_t i = 0; i < xs.size(); ++i) xs[i] = 0.125 + 0.25 * static_cast<double>(i);
  return xs;
}

std::vector<std::string> available_devices() {
  std::vector<std::string> names;
  for (const DeviceInfo& info : devices()) {
    if (info.available) names.push_back(info.device.name());
  }
  return names;
}

auto near(double wanted, double tolerance) {
  return testing::NanSensitiveDoubleNear(wanted, tolerance * std::fmin(std::abs(wanted), 1e300));
}

/// For a file that defines `count` and f(which, x). Returns the number of calls that failed, as they should.
int compare_numbered(const Module& module, Interpreter& interpreter, double tolerance,
                     const std::vector<std::string>& devices) {
  const auto f = module.function<double(double, double)>("f");
  std::vector<double> numbers, xs, wanted;
  int failures = 0;
  for (int which = interpreter.count(); which > 0; --which) {
    for (double x : inputs()) {
      SCOPED_TRACE(fmt::format("f({}, {})", which, x));
      if (const std::optional<double> result = interpreter.call({static_cast<double>(which), x})) {
        EXPECT_THAT(f(which, x), near(*result, tolerance));
        numbers.push_back(which);
        xs.push_back(x);
        wanted.push_back(*result);
      } else {
        EXPECT_THROW(f(which, x), Error);
        ++failures;
      }
    }
  }
  for (const std::string& device : devices) {
    const std::vector<double> results = map(f, numbers, xs, Options{device});
    for (std::size_t i = 0; i < results.size(); ++i) {
      EXPECT_THAT(results[i], near(wanted[i], tolerance))
          << device << ": f(" << numbers[i] << ", " << xs[i] << ")";
    }
  }
  return failures;
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

class LuaFile : public testing::TestWithParam<fs::path> {
 protected:
  void SetUp() override { interpreter.run_file(path()); }

  static fs::path path() { return fs::is_directory(GetParam()) ? GetParam() / "main.lua" : GetParam(); }

  Interpreter interpreter;
};

class LuaProgram : public LuaFile {};
class LuaLanguage : public LuaFile {};

TEST_P(LuaProgram, AgreesWithLuaJit) {
  const auto f = load({path()}).function<double(double)>("f");
  const std::vector<double> xs = inputs();
  for (const std::string& device : available_devices()) {
    const std::vector<double> results = map(f, xs, Options{device});
    for (std::size_t i = 0; i < xs.size(); ++i) {
      EXPECT_THAT(results[i], near(interpreter.call({xs[i]}).value(), 1e-9))
          << device << ": f(" << xs[i] << ")";
    }
  }
}

TEST_P(LuaLanguage, AgreesWithLuaJit) {
  ASSERT_GT(interpreter.count(), 0);
  EXPECT_EQ(compare_numbered(load({path()}), interpreter, 1e-9, available_devices()), 0);
}

std::string stem(const testing::TestParamInfo<fs::path>& info) { return info.param.stem(); }

INSTANTIATE_TEST_SUITE_P(, LuaProgram, testing::ValuesIn(files_in(FERRY_ROOT "/tests/lua/inputs/programs")),
                         stem);
INSTANTIATE_TEST_SUITE_P(, LuaLanguage, testing::ValuesIn(files_in(FERRY_ROOT "/tests/lua/inputs/language")),
                         stem);

TEST(LuaGrowth, TakesLinearTimeAndMemory) {
  const fs::path path = FERRY_ROOT "/tests/lua/inputs/growth.lua";
  Interpreter interpreter;
  interpreter.run_file(path);
  const auto f = load({path}).function<double(double)>("f");
  for (int which = interpreter.count(); which > 0; --which)
    EXPECT_EQ(f(which), interpreter.call({static_cast<double>(which)}).value()) << which;
}

TEST(LuaMessage, IsLuaJitsOwn) {
  const fs::path path = FERRY_ROOT "/tests/lua/inputs/messages.lua";
  Interpreter interpreter;
  interpreter.run_file(path);
  const auto f = load({path}).function<double(double)>("f");
  for (int which = interpreter.count(); which > 0; --which) {
    ASSERT_FALSE(interpreter.call({static_cast<double>(which)}));
    std::string message = interpreter.message();
    message.erase(0, message.rfind('/') + 1);  // LuaJIT shortens a long path
    EXPECT_THAT([&] { f(which); }, fails_with(fmt::format("{}\n  with which = {}", message, which)));
  }
}

/// FERRY_LUA_SEEDS=FIRST:LAST runs other seeds. Each gives ten functions.
TEST(LuaRandom, FunctionsAgreeWithLuaJit) {
  constexpr int functions_in_a_file = 10;
  constexpr int seeds_for_each_on_devices = 15;  // the rest run natively, which compiles much sooner
  int first = 1, last = 30;
  if (const char* seeds = std::getenv("FERRY_LUA_SEEDS")) {
    first = std::stoi(seeds);
    last = std::stoi(std::string(seeds).substr(std::string(seeds).find(':') + 1));
  }
  int failed_calls = 0;
  for (int seed = first; seed <= last; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Interpreter interpreter;
    const Module module =
        load_string(interpreter.run_random_program(seed, functions_in_a_file), "random.lua");
    const bool on_devices = seed % seeds_for_each_on_devices == 0;
    failed_calls += compare_numbered(module, interpreter, 0,
                                     on_devices ? available_devices() : std::vector<std::string>());
  }
  const int calls = (last - first + 1) * functions_in_a_file * static_cast<int>(inputs().size());
  EXPECT_LT(failed_calls, calls / 4) << "a function that fails early tests little";
}

}  // namespace
}  // namespace ferry::test
