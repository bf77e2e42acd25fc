local function descend(n, x)
  if n == 0 then
    if x > 2 then error({ depth = x }) end
    return x
  end
  return 1 + descend(n - 1, x)
end
local function flag(ok) return ok and 1 or 0 end

local checks = {
  function(x)
    local ok, result = pcall(descend, 5, x)
    return ok and result or -result.depth
  end,
  function(x)
    local ok, result = xpcall(descend, function(problem) return problem.depth * 10 end, 2, x)
    return flag(ok) + result
  end,
  function(x)
    local _, result = pcall(function()
      local _, inner = pcall(error, { code = x })
      error({ code = inner.code + 1 })
    end)
    return result.code
  end,
  function(x)
    local _, message = pcall(function() error("bad " .. x) end)
    return #message + message:byte(-1)
  end,
  function(x)
    return flag(pcall(function() return x < "1" end)) + 2 * flag(pcall(function() return #x end))
      + 4 * flag(pcall(x)) + 8 * flag(pcall(math.sqrt, x > 1 and x or {})) + 16 * flag(pcall(rawset, {}, 0 / 0, 1))
      + 32 * flag(pcall(setmetatable, setmetatable({}, { __metatable = x > 2 or nil }), {}))
  end,
  function(x) return select("#", assert(x, "unused", 3)) + flag(pcall(assert, x > 1, ("%.2f"):format(x))) end,
  function(x) -- what happened before an error stays
    local steps = 0
    pcall(function() while true do steps = steps + 1 assert(steps < 3 * x) end end)
    return steps
  end,
}

function f(which, x) return checks[which](x) end
count = #checks
