-- Built-in functions that are simplest in Lua. They are compiled into their callers like any other code.
-- The libraries in generate/ check and convert their arguments first.
local make_builtin = ...
local rawget, rawset, select, type, error = rawget, rawset, select, type, error
local next, unpack = next, unpack
local floor, byte, find, sub = math.floor, string.byte, string.find, string.sub

-- append(text, more) lengthens, in place, a string that new_text() made.
local new_text = make_builtin("ferry.new_text", function() end)
local append = make_builtin("ferry.append", function() end)

local prelude = {}

prelude["table.insert at the end"] = function(list, value) rawset(list, #list + 1, value) end

prelude["table.insert"] = function(list, position, value)
  for i = #list, position, -1 do rawset(list, i + 1, rawget(list, i)) end
  rawset(list, position, value)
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

local function is_text(value) return type(value) == "string" or type(value) == "number" end

prelude["table.concat"] = function(list, separator, first, last)
  local text = new_text()
  for i = first, last do
    local item = rawget(list, i)
    if not is_text(item) then
      error("invalid value (" .. type(item) .. ") at index " .. i .. " in table for 'concat'")
    end
    if i > first then append(text, separator) end
    append(text, item)
  end
  return text
end

prelude["string.byte"] = function(text)
  local bytes = {}
  for i = 1, #text do bytes[i] = byte(text, i) end
  return unpack(bytes)
end

prelude["string.gmatch"] = function(text, pattern)
  local start = 1
  local function advance(first, last, ...)
    if not first then return end
    start = (last < first and first or last) + 1
    if select("#", ...) == 0 then return sub(text, first, last) end
    return ...
  end
  if find(pattern, "^^") then pattern = "%" .. pattern end
  return function()
    if start <= #text + 1 then return advance(find(text, pattern, start)) end
  end
end

local percent, zero, caret = 37, 48, 94

-- These append to `result` what gsub puts in the place of text[first..last], given the captures.
prelude["replacement by a string"] = function(result, template, text, first, last, ...)
  local i = 1
  while i <= #template do
    local escaped = byte(template, i) == percent
    if escaped then i = i + 1 end
    local digit = escaped and (byte(template, i) or 0) - zero or -1
    if digit < 0 or digit > 9 then
      append(result, i <= #template and sub(template, i, i) or "\0")
    elseif digit == 0 or digit == 1 and select("#", ...) == 0 then
      append(result, sub(text, first, last))
    else
      append(result, select(digit, ...) or error("invalid capture index"))
    end
    i = i + 1
  end
end

local function append_found(result, found, text, first, last)
  found = found or sub(text, first, last)
  if not is_text(found) then error("invalid replacement value (a " .. type(found) .. ")") end
  append(result, found)
end

prelude["replacement by a table"] = function(result, lookup, text, first, last, capture)
  append_found(result, lookup[capture or sub(text, first, last)], text, first, last)
end

prelude["replacement by a function"] = function(result, f, text, first, last, capture, ...)
  append_found(result, (f(capture or sub(text, first, last), ...)), text, first, last)
end

prelude["string.gsub"] = function(text, pattern, replacement, most, replace)
  local result, start, count = new_text(), 1, 0
  local function advance(first, last, ...)
    if not first then return false end
    append(result, sub(text, start, first - 1))
    replace(result, replacement, text, first, last, ...)
    if last < first then append(result, sub(text, first, first)) end
    start, count = (last < first and first or last) + 1, count + 1
    return byte(pattern) ~= caret
  end
  while count < most and start <= #text + 1 and advance(find(text, pattern, start)) do end
  append(result, sub(text, start))
  return result, count
end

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
