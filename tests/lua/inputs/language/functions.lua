local function sum(first, ...)
  if first == nil then return 0 end
  return first + sum(...)
end
local function doubled(first, ...)
  if first then return 2 * first, doubled(...) end
end
local function counter(step)
  local value = 0
  return function() value = value + step return value end, function() return value end
end
local function compose(g, h) return function(...) return g(h(...)) end end
local composed = compose(compose(math.sqrt, math.abs), compose(math.sin, compose(math.exp, math.max)))
local function integrate(g, a, b)
  local total = 0
  for i = 0.5, 4 do total = total + g(a + (b - a) * i / 4) end
  return total * (b - a) / 4
end
local function depth(n) return n <= 0 and 0 or 1 + depth(n - 1) end
local is_odd
local function is_even(n) if n == 0 then return true end return is_odd(n - 1) end
function is_odd(n) if n == 0 then return false end return is_even(n - 1) end
local sandboxed = setfenv(function(x) return scale * x end, { scale = 7 })

local checks = {
  function(x) return sum(x, 2, 3, x * x) + sum(doubled(1, x, 3)) end,
  function(x) return select("#", nil, nil) + select(-1, 1, x) + select("#", select(math.ceil(x), 1, 2, 3)) end,
  function(x)
    local list = {}
    for i = 1, 2 + 3 * x do list[i] = math.sin(i) end
    return math.max(unpack(list)) + #{ unpack(list, 2) }
  end,
  function(x)
    local advance, read = counter(x)
    advance() advance()
    return read() + counter(1)()
  end,
  function(x) -- each turn of a loop has variables of its own
    local closures = {}
    for i = 1, 3 do
      local own = i * x
      closures[i] = function() own = own + i return own end
    end
    return closures[1]() + closures[1]() * closures[3]() + closures[2]()
  end,
  function(x)
    local total = 0
    local function add(v) total = total + v end
    for i = 1, 4 do add(i * x) total = total * 2 end
    return total
  end,
  function(x) return composed(x, 1, 2) + sandboxed(x) end,
  function(x)
    return integrate(function(u)
      return integrate(function(v) return integrate(function(w) return u * v + w end, 0, v) end, 0, u)
    end, 0, x)
  end,
  function(x) return depth(300 * x) + (is_even(100001 + math.floor(x)) and 1 or 2) end,
  function(x)
    local memo = {}
    local function fibonacci(n)
      if n < 2 then return n end
      memo[n] = memo[n] or fibonacci(n - 1) + fibonacci(n - 2)
      return memo[n]
    end
    return fibonacci(40 + math.floor(x))
  end,
  function(x) return require("math").floor(x) + ("10" + x) + math.fmod(-7 * x, 3) + -7 * x % 3 + 2 ^ -x end,
}

function f(which, x) return checks[which](x) end
count = #checks
