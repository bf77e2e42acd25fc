#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::_;
using testing::FieldsAre;
using testing::HasSubstr;

class LuaCommands : public testing::Test {
  ScratchFolder folder_;
};

TEST_F(LuaCommands, MapFeedsParametersByName) {
  save("model.lua", "function above(spot, strike) return spot > strike end");
  EXPECT_THAT(shell("ferry map model.lua --fn above --set strike=2 --range spot=1:3:2 --device cpu"),
              prints("spot,above\n1,false\n3,true\n"));
}

TEST_F(LuaCommands, A64BitResultKeepsItsBits) {
  save("model.lua", "function f(x) return 0xffffffffffffffffULL - x end");
  EXPECT_THAT(shell("ferry map model.lua --fn f --range x=2:2:1 --device cpu"),
              prints("x,f\n2,18446744073709551613\n"));
  EXPECT_THAT(shell("ferry verify model.lua --fn f --set x=2 --device cpu"),
              prints(HasSubstr("agrees exactly")));
}

TEST_F(LuaCommands, AFileCanRequireFerry) {
  save("model.lua", R"(
    local ferry = require("ferry")
    local area = ferry.integrate(math.exp, 0, 1).value
    function f(x) return ferry.integrate(function(t) return t ^ x end, 0, 1).value / area + ferry.random(1, x)() end)");
  EXPECT_THAT(shell("ferry verify model.lua --fn f --range x=0:3:4 --device cpu"),
              prints(HasSubstr("agrees")));
}

TEST_F(LuaCommands, CheckListsWhatARunNeedNotMeet) {
  save("model.lua", "function f(x)\n if x < 0 then io.write(x) end\n return x\nend");
  EXPECT_THAT(shell("ferry check model.lua --fn f --device cpu"),
              fails(1, "model.lua:2: io.write is not compiled"));
  EXPECT_THAT(shell("ferry map model.lua --fn f --range x=1:1:1 --device cpu"), prints("x,f\n1,1\n"));
}

TEST_F(LuaCommands, VerifyComparesWithLuaJit) {
  save("model.lua", "function f(x) return x % 0.75 end");
  EXPECT_THAT(shell("ferry verify model.lua --fn f --range x=-2:2:9 --device cpu"),
              prints("cpu: agrees exactly on 9 rows\n"));
  // Lua leaves open which border of a table with holes is its length, and the two choose differently.
  save("holes.lua", "function f(x) local t = {} t[1], t[9] = x, x return #t end");
  EXPECT_THAT(shell("ferry verify holes.lua --fn f --set x=1 --device cpu"),
              FieldsAre(1, HasSubstr("f is 9, and in LuaJIT 1"), _));
}

}  // namespace
}  // namespace ferry::test
