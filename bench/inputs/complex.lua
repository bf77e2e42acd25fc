-- Newton's method for a cube root of 1, with a class of complex numbers.
local Complex = {}
Complex.__index = Complex

local function complex(re, im) return setmetatable({ re = re, im = im }, Complex) end

function Complex:norm() return self.re * self.re + self.im * self.im end
function Complex.__sub(a, b) return complex(a.re - b.re, a.im - b.im) end
function Complex.__mul(a, b)
  if type(a) == "number" then return complex(a * b.re, a * b.im) end
  return complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
end
function Complex.__div(a, b) return 1 / b:norm() * (a * complex(b.re, -b.im)) end

local one = complex(1, 0)

function f(x)
  local z = complex(4 * x - 2, 1.5)
  for _ = 1, 30 do z = z - (z * z * z - one) / (3 * (z * z)) end
  return z:norm() + z.im
end
