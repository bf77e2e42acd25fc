-- Each fails.
local settings, absent = { name = "x" }, nil
local function blame_caller(x) error("bad " .. x, 2) end

local checks = {
  function(x) local y = x.field return y end,
  function(x) return settings.inner.rate * x end,
  function(x) return 2 / absent + x end,
  function(x) return x + settings.name end,
  function(x) return -undefined + x end,
  function(x) absent[x] = 1 end,
  function(x) return (settings:method(x)) end,
  function(x) return (undefined(x)) end,
  function(x) return #x end,
  function(x) return x .. settings .. "a" end,
  function(x) return x .. "a" .. absent end,
  function(x) return x < settings.name end,
  function() return settings <= settings end,
  function(x) for _ = 1, absent do x = x + 1 end end,
  function(x) for _ in x do x = x + 1 end end,
  function(x) local t = {} t[absent] = x end,
  function(x) return (math.max(x, settings)) end,
  function(x) return (math.atan2(x)) end,
  function(x) return (settings.name:rep(x > 0)) end,
  function(x) return (string.char(65, 1000 * x)) end,
  function(x) return (("%d %d"):format(x)) end,
  function(x) table.insert(absent, x) end,
  function(x) return (table.concat({ x, {} })) end,
  function(x) assert(x < 0) end,
  function(x) assert(x < 0, ("%5.1e is not %s"):format(x, "negative")) end,
  function(x) error("bare " .. x * 1e100, 0) end,
  function(x) error(x) end,
  function(x) blame_caller(x) end,
  function(x) error(select(2, pcall(function() return x.y end)), 0) end,
}

function f(which) return (checks[which](1.5)) end
count = #checks
