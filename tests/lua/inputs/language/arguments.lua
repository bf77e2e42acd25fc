-- Library functions, given fractions, strings, extremes and too few arguments.
local odd = { 2.5, -1.5, 0.5, -0.5, 0, 3.9, 1e10, -1e10, 1 / 0, 0 / 0, 2 ^ 31, 2 ^ 32 + 2, -7, 99, "2", "3.7" }
local modest = { 2.5, 1.5, 0.5, -0.5, 0, 3.9, 5, 5.5, 6, 6.5, 1, -1.5, 4.999, 2, "2", "3.7" }
local words = { "abcdef", "Hello, World", "", "a.b.c" }

local function hash(...)
  local value = select("#", ...)
  for k = 1, select("#", ...) do
    local text = tostring((select(k, ...)))
    for i = 1, #text do value = (value * 31 + text:byte(i)) % 1000003 end
  end
  return value
end
local function outcome(ok, ...) return ok and hash(...) or -1 end
local function list() return { 10, 20, 30, 40, 50 } end
local function contents(t) return hash(t[-1], t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[2.5]) end
local function maybe(k) if k % 2 == 0 then return k end end

local checks = {
  function(k) local t = list() return hash(table.remove(t, modest[k])) + contents(t) end,
  function(k) local t = list() table.insert(t, modest[k], 7) return contents(t) end,
  function(k) return contents(table.move(list(), modest[k], 4.5, modest[17 - k], {})) end,
  function(k) return outcome(pcall(table.concat, list(), k, modest[k], 4.5)) + hash(unpack(list(), modest[k], 4.5)) end,
  function(k) local word = words[k % 2 + 1] return hash(word:sub(odd[k]), word:sub(2, odd[k]), word:byte(odd[k])) end,
  function(k) return hash(words[1]:byte(odd[k], 4.5)) + hash(words[k % 4 + 1]:find(".", odd[k], true)) end,
  function(k) return hash(words[k % 4 + 1]:rep(odd[k], k), string.upper(k / 0), string.reverse(k / 8)) end,
  function(k) return outcome(pcall(string.char, odd[k])) + outcome(pcall(select, odd[k], 1, 2, 3)) + #string.char(maybe(k)) end,
  function(k) return outcome(pcall(type, maybe(k))) + outcome(pcall(tostring, maybe(k))) + outcome(pcall(table.concat, {}, false)) end,
  function(k)
    local _, raised = pcall(error, k, modest[k] % 2)
    local _, asserted = pcall(assert, false, nil)
    return hash(raised, type(raised), asserted)
  end,
  function(k)
    local word = words[k % 4 + 1]
    return hash(word:gsub("%w", "%0%%", odd[k])) + hash(word:gsub("(l*)()", "%2%1")) + hash(word:gsub("^a", k))
  end,
  function(k)
    local word = words[k % 4 + 1]
    return hash(word:gsub("[ab]", { a = k })) + hash(word:gsub("(%a)(%a)", function(a, b) return a < b and b .. a end))
  end,
}

function f(which, x) return checks[which](math.ceil(4 * x)) end
count = #checks
