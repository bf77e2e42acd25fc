local new, clear = require("table.new"), require("table.clear")
local kinds = { "Call", "put", "straddle", "digital" }
local payoffs = { call = function(s) return s end, put = function(s) return -s end }
local function hash(text)
  local value = 0
  for i = 1, #text do value = (value * 31 + text:byte(i)) % 1000003 end
  return value
end

local checks = {
  function(x)
    local payoff = payoffs[kinds[math.ceil(x)]:lower()]
    return payoff and payoff(x) or 0
  end,
  function(x)
    return hash(x .. "|" .. x / 3 .. "|" .. -1000 * x .. "|" .. x / 700 .. "|" .. 1e12 * x / 7 .. "|" .. 1 - 1e-15 * x)
  end,
  function(x) return hash(("%d of %s%%"):format(-3 * x, tostring(x > 1))) end,
  function(x)
    local kind = kinds[math.ceil(x)]
    return hash(kind:sub(2, -x):upper():reverse():rep(2, "-") .. string.char(65, 66 + x)) + kind:len()
  end,
  function(x) return (kinds[math.ceil(x)] < "e" and 1 or 0) + tonumber(x > 1 and "0x10" or "2.5") + ("a.b"):find(".", 1, true) end,
  function(x) return tonumber(("%.2f"):format(x)) + hash(("%.0f %f %.3f"):format(-x / 9, x * 1e9, x * 1e-60)) end,
  function(x)
    local sum = 0
    for _, text in ipairs({ " -1.5e%d ", "%d.", ".%d", "%de", "1 %d", "x%d", "-0.0%d", "+%dE-2" }) do
      sum = 3 * sum + (tonumber(text:format(4 * x)) or 7)
    end
    return sum
  end,
  function(x)
    local text, sum = kinds[math.ceil(x)] .. " = [" .. -x .. "], a-b)", 0
    local function add(...)
      for i = 1, select("#", ...) do sum = (sum * 7 + hash(tostring((select(i, ...))))) % 1000003 end
    end
    for _, pattern in ipairs({ "^(%u?)(%l+)%s*=", "%[(.-)()5%]", "[^%a =]+", "((%d)%.(%d*))", "[a-d-]+%)$", "l*", "z" }) do
      add(text:find(pattern))
      add(text:match(pattern, math.floor(5 - 3 * x)))
    end
    add(text:find("b)"))
    add(text:find(".", 1, true))
    add(text:byte(2, 4))
    for word in text:gmatch("%w*") do add(word) end
    return sum
  end,
  function(x)
    local _, message = pcall(error, ("%s is bad: %g"):format(kinds[math.ceil(x)], x), 0)
    return #message:match("^(%a+) is bad")
  end,
  function(x)
    local list = new(4, 0)
    list[1], list[2], list.name = x, x, "list"
    clear(list)
    return next(list) == nil and #list + x or -1
  end,
}

function f(which, x) return checks[which](x) end
count = #checks
