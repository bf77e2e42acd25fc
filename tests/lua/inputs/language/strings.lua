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
}

function f(which, x) return checks[which](x) end
count = #checks
