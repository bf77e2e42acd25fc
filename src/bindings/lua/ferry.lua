-- The module that require("ferry") gives. `native` is module.cc: its functions give a problem or nil, and
-- then their results.
local native = ...
local ffi = require("ffi")

local ferry = {}

local option_types = { device = "string", threads = "number", verbose = "boolean", count = "number",
  rel_tol = "number", abs_tol = "number" }

-- These blame the caller of the public function that calls them.
local function check(condition, message, ...)
  if not condition then error("ferry: " .. message:format(...), 3) end
end

local function check_launch(f, options, count)
  local problem
  local meta = getmetatable(f)
  if type(f) ~= "function" and not (type(meta) == "table" and meta.__call) then
    problem = "a function was expected, not a " .. type(f) .. " value"
  elseif type(count) ~= "number" or count < 0 or count % 1 ~= 0 or count > native.most_items then
    problem = "the number of items must be a whole number from 0 to " .. native.most_items
  elseif type(options) ~= "table" then
    problem = "the options must be a table"
  else
    for name, value in pairs(options) do
      if not option_types[name] then
        problem = "there is no option '" .. tostring(name) .. "'"
      elseif type(value) ~= option_types[name] or type(value) == "number" and (value < 0 or value ~= value) then
        problem = ("the option '%s' must be a %s, and not negative"):format(name, option_types[name])
      end
    end
  end
  if problem then error("ferry: " .. problem, 3) end
end

local function results(problem, ...)
  if problem then error(problem, 0) end
  return ...
end

-- Numbers are quicker to copy here than for the compiler to look through.
local function packed(list)
  local array = ffi.new("double[?]", #list)
  for i = 1, #list do
    local value = list[i]
    if type(value) ~= "number" then return nil end
    array[i - 1] = value
  end
  return array
end

local subscripts = { cdata = "[item - 1]", table = "[item]" }

-- A function of the item's number that calls f on that item's elements.
local function over_elements(f, inputs)
  local names, arguments, values = { "f" }, {}, { f }
  for k, input in ipairs(inputs) do
    local value = type(input) == "table" and packed(input) or input
    names[k + 1], values[k + 1] = "input" .. k, value
    arguments[k] = names[k + 1] .. (subscripts[type(value)] or "")
  end
  local text = ("local %s = ... return function(item) return f(%s) end")
    :format(table.concat(names, ", "), table.concat(arguments, ", "))
  return assert(loadstring(text, native.internal_chunk))(unpack(values))
end

local function describe_item(inputs, item)
  local shown = {}
  for k, input in ipairs(inputs) do
    if type(input) == "table" then input = input[item] elseif type(input) == "cdata" then input = input[item - 1] end
    shown[k] = tostring(input)
  end
  return table.concat(shown, ", ")
end

local function new_array(element, count) return ffi.new(element .. "[?]", count) end

function ferry.map(f, ...)
  local inputs, options = { ... }, {}
  local last = inputs[#inputs]
  if #inputs > 1 and type(last) == "table" and last[1] == nil then options = table.remove(inputs) end
  local count, any_array = options.count, false
  for k = 1, select("#", ...) - (options == last and 1 or 0) do
    local input = inputs[k]
    check(type(input) ~= "nil", "input %d of map is nil", k)
    local length = type(input) == "table" and #input or type(input) == "cdata" and results(native.length(input)) or nil
    check(length or options.count or type(input) ~= "cdata", "input %d has no length; give the option 'count'", k)
    count, any_array = count or length, any_array or type(input) == "cdata"
    check(not length or length == count or options.count and length > count,
      "input %d of map has %s elements, and %s are needed", k, length, count)
  end
  check(count, "map needs a table or an FFI array")
  check_launch(f, options, count)

  local problem, outcome = native.map(over_elements(f, inputs), options, count, f, new_array)
  if problem then error(outcome and ("%s, of (%s)"):format(problem, describe_item(inputs, outcome)) or problem, 0) end
  if any_array then return outcome end
  local list = {}
  for i = 1, count do list[i] = outcome[i - 1] end
  return list
end

function ferry.for_each(count, f, options)
  check_launch(f, options or {}, count)
  results(native.for_each(f, options or {}, count))
end

return ferry
