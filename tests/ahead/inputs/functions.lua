local ffi = require("ffi")
ffi.cdef("double erf(double);")

local weights, bands = ffi.new("double[3]", 10, 20, 30), {}
for i = 1, 100 do bands[i] = { floor = i * i, name = "band" .. i } end

function band(x) return bands[x].floor + #bands[x].name + weights[x % 3] end

function is_likely(x) return ffi.C.erf(x) > 0.5 end
