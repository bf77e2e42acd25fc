local ffi = require("ffi")
ffi.cdef [[
typedef struct { double x, y; } point;
typedef struct { point ends[2]; union { float real; uint32_t bits; }; bool on; } segment;
enum { THREE = 3 };
double cbrt(double);
]]
local Point
Point = ffi.metatype("point", {
  __add = function(a, b) return Point(a.x + b.x, a.y + b.y) end,
  __len = function(a) return math.sqrt(a.x ^ 2 + a.y ^ 2) end,
  __eq = function(a, b) return ffi.istype(Point, b) and a.x == b.x end,
})
local weights = ffi.new("float[?]", 4, { 0.1, 0.2, 0.3, 0.4 })
local second = weights + 1
local origin, seed, cbrt = Point(1, 2), 0xfffffffffffffff1ULL, ffi.C.cbrt

local checks = {
  function(x)
    local p = origin
    for i = 1, 4 * x do p = p + Point(i, x) end
    return #p + (p == origin and 1 or 0)
  end,
  function(x) return weights[x] + second[1] + (second - weights) + ffi.sizeof(weights) + cbrt(x) + ffi.C.THREE end,
  function(x)
    local s = ffi.new("segment", { ends = { { x, 1 }, { y = 2 } }, on = x > 1 })
    s.real = x
    s.ends[1] = s.ends[0]
    return s.bits + s.ends[1].x + (s.on and 1 or 0)
  end,
  function(x)
    local count = 2 + math.floor(x)
    local from, to = ffi.new("int16_t[?]", count, -3), ffi.new("int16_t[8]")
    ffi.fill(to, 16, 1)
    ffi.copy(to + 1, from, 2 * count)
    to[0] = 40000 * x
    return to[0] + to[3] + ffi.cast("uint8_t*", to)[2] + (ffi.cast("void*", 0) == nil and 1 or 0)
  end,
  function(x)
    local n = ffi.new("int64_t", -9 * x)
    return tonumber(n / 2) + tonumber(n % 4) + tonumber(n ^ 3) + tonumber((seed + n) % 1000) + tonumber(n / 0 % 7)
      + (seed > n and 1 or 0) + tonumber(bit.band(bit.rol(seed, 8 * x), 0xffff)) + tonumber(bit.arshift(n, 1))
  end,
  function(x)
    local n = 2 ^ 31 * x + 5
    return bit.tobit(n) + bit.band(n, 0xff0f, -2) + bit.bor(n) + bit.bnot(n) + bit.bswap(n) + bit.rshift(n, 33)
      + bit.arshift(-n, 4) + bit.rol(n, 8 * x)
  end,
}

function f(which, x) return checks[which](x) end
count = #checks
