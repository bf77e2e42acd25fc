-- require("ferry"), in the luajit executable, on the device that FERRY_DEVICE names.
local ffi = require("ffi")
local ferry = require("ferry")

local function same(got, wanted)
  assert(#got == #wanted, "the lengths differ")
  for i = 1, #wanted do assert(got[i] == wanted[i], ("%s, not %s"):format(tostring(got[i]), tostring(wanted[i]))) end
end

local function fails(fragment, ...)
  local ok, message = pcall(...)
  assert(not ok and message:find(fragment, 1, true), message)
end

do -- upvalues and tables are read again at each launch, whatever has become of their types
  local scale, settings = 2, { shift = 1 }
  local function f(x) return scale * x + (settings.shift or 100) end
  same(ferry.map(f, { 1, 2, 3 }), { 3, 5, 7 })
  scale, settings.shift = 0.5, 2
  same(ferry.map(f, { 1, 2 }), { 2.5, 3 })
  settings.shift = nil
  same(coroutine.wrap(ferry.map)(f, { 2 }), { 101 })
  same(ferry.map(f, {}), {})
end

do -- records, FFI arrays and constants, in any mixture
  local counts = ffi.new("int32_t[2]", 3, 4)
  local function f(item, count, limit) return item.price * count > limit end
  local over = ferry.map(f, { { price = 2 }, { price = 3 } }, counts, 10, { threads = 1 })
  same({ over[0], over[1] }, { false, true })
end

do -- items write to FFI arrays and to elements that exist
  local array, list, flags = ffi.new("double[?]", 100), {}, {}
  for i = 1, 100 do list[i], flags[i] = i, false end
  local function fill(i) array[i - 1], list[i], flags[i] = i / 2, -list[i], i % 2 == 0 end
  ferry.for_each(100, fill)
  same({ array[0], array[99], list[1], list[100], flags[1], flags[2] }, { 0.5, 50, -1, -100, false, true })
end

do
  local function f(x) return x < 2 and x or x.field end
  fails("module_test.lua:42: attempt to index local 'x' (a number value)", ferry.map, f, { 1, 2.5 })
  fails("with item = 2, of (2.5)", ferry.map, f, { 1, 2.5 })
  fails("input 2 of map has 1 elements, and 2 are needed", ferry.map, f, { 1, 2 }, { 1 })
  fails("give the option 'count'", ferry.map, f, ffi.new("double*"))
  fails("a function was expected", ferry.for_each, 1, "f")
  fails("whole number", ferry.for_each, -1, f)
  fails("there is no option 'devise'", ferry.for_each, 1, f, { devise = "cpu" })
  fails("abacus", ferry.for_each, 1, f, { device = "abacus" })
end
