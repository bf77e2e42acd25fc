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

do -- a failed item runs once
  local counts, absent = ffi.new("double[8]"), nil
  local function visit(i)
    counts[i - 1] = counts[i - 1] + 1
    if i == 3 and counts[i - 1] == 1 then error("item " .. i .. " is bad") end
  end
  fails("item 3 is bad", ferry.for_each, 8, visit)
  same({ counts[2] }, { 1 })
  counts[0] = 0
  fails("attempt to call upvalue 'absent'", ferry.for_each, 1, function() counts[0] = counts[0] + 1 absent() end)
  same({ counts[0] }, { 1 })
end

do -- 64-bit integers keep their bits
  local odd = 9007199254740993LL
  local ids = ffi.new("int64_t[3]", odd, -2, 4)
  local function id(i) return ids[i - 1] end
  same({ ferry.map(function(x) return x end, ids)[0], ferry.map(id, { 1 })[1] }, { odd, odd })
  same({ ferry.sum(3, id), ferry.sum(3, function(i) return i == 1 and id(i) or i end) }, { odd + 2, odd + 5 })
  same({ ferry.reduce(3, id, 1, function(a, b) return a * b end) }, { odd * -8 })
  fails("a double cannot hold", ferry.map, function(i) return i == 1 and id(i) or 0.5 end, { 1 })
  fails("not a 64-bit integer", ferry.sum, 2, function(i) return i == 1 and id(i) or 0.5 end)
  fails("a 64-bit integer to start from", ferry.reduce, 3, id, 0.5, math.max)
end

do -- items write to the elements of a sparse table
  local sparse = { [1e6] = 1, [2e6] = 2, [0.5] = 3 }
  ferry.for_each(2, function(i) sparse[i * 1e6] = -sparse[i * 1e6] end)
  same({ sparse[1e6], sparse[2e6], sparse[0.5] }, { -1, -2, 3 })
end

local function near(got, wanted)
  assert(math.abs(got - wanted) <= 1e-10 * math.abs(wanted), ("%.17g, not %.17g"):format(got, wanted))
end

do -- sums and reductions, from the host and from an item
  local function term(i) return 1 / i end
  local function subtract(a, b) return a - b end -- not associative, so it shows the tree
  local function both() return ferry.sum(1000, term) * ferry.reduce(7, term, 10, subtract) end
  near(ferry.sum(1000, term), 7.485470860550345)
  near(ferry.reduce(7, term, 10, subtract), 10 - ((1 - 1 / 2 - (1 / 3 - 1 / 4)) - (1 / 5 - 1 / 6 - 1 / 7)))
  near(ferry.map(both, { 0 })[1], both())
  same({ ferry.sum(0, term), ferry.reduce(0, term, 5, math.max) }, { 0, 5 })
  fails("too late", ferry.reduce, 7, term, 10, function() error("too late") end)
  fails("a number to start from", ferry.reduce, 7, term)
end

do -- integrals: alone, in batches, over boxes, and of several values
  local function power(x, p) return x ^ p end
  local exponent = -0.5
  local function bound(x) return power(x, exponent), 2 * x end
  near(ferry.integrate(bound, 0, 1).value, 2)
  near(ferry.integrate(bound, 0, 4, { components = 2, breaks = { 1 } }).value[2], 16)
  exponent = -1
  local failure = ferry.integrate(bound, 0, 1)
  same({ failure.converged, failure.reason, failure.point }, { false, "the integral seems to diverge", 0 })

  local powers = {}
  for i = 1, 100 do powers[i] = i - 2 end
  local batch = ferry.integrate_each(power, 0, 1, powers)
  same({ #batch, batch[1].converged, batch[2].converged }, { 100, false, true })
  near(batch[100].value, 1 / 99)
  near(ferry.integrate(power, { 1, 0 }, { 0, 1 }, { rel_tol = 1e-11 }).value, -math.log(2))
  fails("two lists of numbers", ferry.integrate, power, 0, { 1 })
  fails("attempt to perform arithmetic on local 'p'", ferry.integrate, power, 0, 1)
end

do -- integrals nest in items and in each other, and their errors reach pcall
  local function triangle(size)
    if size == 0 then return ferry.integrate(function(x) return 1 / x end, 0, 1).converged and 1 or -1 end
    local calls = 0
    local ok, outer = pcall(ferry.integrate, function(y)
      calls = calls + 1
      assert(y < 3)
      return ferry.integrate(function(x) return x * y end, 0, y, { abs_tol = 0 }).value
    end, 0, size)
    return ok and outer.evaluations == calls and outer.value or -2
  end
  local found = ferry.map(triangle, { 2, 0, 4 })
  near(found[1], 2)
  same({ found[2], found[3] }, { -1, -2 })
  fails("nest its calls", ferry.for_each, 1, function() ferry.integrate(math.max, { 0, 0 }, { 1, 1 }) end)
end

do -- random streams are the same in items as in the interpreter, and in C++
  local function draw(i)
    local random = ferry.random(42, i)
    return random:uniform() + random(6) + random(10, 20) + random()
  end
  same(ferry.map(draw, { 1, 2, 3 }), { draw(1), draw(2), draw(3) })
  same({ ferry.random(0):uniform() }, { (0xe169c58d6627e + 0.5) / 2 ^ 52 })
  assert(math.abs(ferry.sum(1e5, function(i) return ferry.random(7, i):normal() ^ 2 end) / 1e5 - 1) < 0.02)
  fails("whole numbers", ferry.map, draw, { 0.5 })
end
