-- Built-in functions that are simplest in Lua. They are compiled into their callers like any other code.
local rawget, rawset, select, type, error = rawget, rawset, select, type, error
local next, unpack = next, unpack
local floor, character, find = math.floor, string.char, string.find

local prelude = {}

prelude["table.insert"] = function(list, ...)
  local count, position, value = select("#", ...), ...
  if count == 1 then
    rawset(list, #list + 1, position)
  elseif count == 2 then
    position = position - position % 1
    for i = #list, position, -1 do rawset(list, i + 1, rawget(list, i)) end
    rawset(list, position, value)
  else
    error("wrong number of arguments to 'insert'")
  end
end

prelude["table.new"] = function() return {} end

prelude["table.clear"] = function(list)
  for key in next, list do rawset(list, key, nil) end
end

prelude["table.maxn"] = function(list)
  local largest = 0
  for key in next, list do
    if type(key) == "number" and key > largest then largest = key end
  end
  return largest
end

prelude["table.concat"] = function(list, separator, first, last)
  first, last = first or 1, last or #list
  local text = ""
  for i = first, last do
    local item = rawget(list, i)
    if type(item) ~= "string" and type(item) ~= "number" then error("invalid value in table for 'concat'") end
    text = text .. (i > first and separator or "") .. item
  end
  return text
end

prelude["string.rep"] = function(text, count, separator)
  local result = ""
  for i = 1, count do result = result .. (i > 1 and separator or "") .. text end
  return result
end

prelude["string.byte of several"] = function(text, first, last)
  local part, bytes = text:sub(first or 1, last or first or 1), {}
  for i = 1, #part do bytes[i] = part:byte(i) end
  return unpack(bytes)
end

prelude["string.gmatch"] = function(text, pattern)
  local start = 1
  local function advance(first, last, ...)
    if not first then return end
    start = (last < first and first or last) + 1
    if select("#", ...) == 0 then return text:sub(first, last) end
    return ...
  end
  if find(pattern, "^^") then pattern = "%" .. pattern end
  return function()
    if start <= #text + 1 then return advance(find(text, pattern, start)) end
  end
end

prelude["string.reverse"] = function(text)
  local result = ""
  for i = #text, 1, -1 do result = result .. character(text:byte(i)) end
  return result
end

local function shift_letters(text, first, distance)
  local result = ""
  for i = 1, #text do
    local code = text:byte(i)
    result = result .. character(code >= first and code < first + 26 and code + distance or code)
  end
  return result
end

prelude["string.lower"] = function(text) return shift_letters(text, 65, 32) end
prelude["string.upper"] = function(text) return shift_letters(text, 97, -32) end

local function ascending(a, b) return a < b end

local function swap(list, i, j)
  local kept = rawget(list, i)
  rawset(list, i, rawget(list, j))
  rawset(list, j, kept)
end

-- Returns the pivot's place, or nothing if the range is now in order. It makes the comparisons that LuaJIT
-- makes, so that equal elements end in the same places.
local function partition(list, low, high, before)
  if before(rawget(list, high), rawget(list, low)) then swap(list, low, high) end
  if high - low == 1 then return end
  local middle = floor((low + high) / 2)
  if before(rawget(list, middle), rawget(list, low)) then
    swap(list, middle, low)
  elseif before(rawget(list, high), rawget(list, middle)) then
    swap(list, middle, high)
  end
  if high - low == 2 then return end
  local pivot = rawget(list, middle)
  swap(list, middle, high - 1)
  local up, down = low, high - 1
  while true do
    up = up + 1
    while before(rawget(list, up), pivot) do
      if up >= high then error("invalid order function for sorting") end
      up = up + 1
    end
    down = down - 1
    while before(pivot, rawget(list, down)) do
      if down <= low then error("invalid order function for sorting") end
      down = down - 1
    end
    if down < up then break end
    swap(list, up, down)
  end
  swap(list, high - 1, up)
  return up
end

prelude["table.sort"] = function(list, before)
  local waiting, count = {}, 0
  local low, high = 1, #list
  while low < high or count > 0 do
    if low >= high then
      low, high, count = waiting[count - 1], waiting[count], count - 2
    else
      local pivot = partition(list, low, high, before or ascending)
      if not pivot then
        high = low
      elseif pivot - low < high - pivot then
        waiting[count + 1], waiting[count + 2], count, high = pivot + 1, high, count + 2, pivot - 1
      else
        waiting[count + 1], waiting[count + 2], count, low = low, pivot - 1, count + 2, pivot + 1
      end
    end
  end
end

return prelude
