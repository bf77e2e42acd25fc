-- The module that require("ferry") gives. `native` is module.cc: its functions give a problem or nil, and
-- then their results.
local native = ...
local ffi = require("ffi")

local ferry = {}

local option_types = { device = "string", threads = "number", verbose = "boolean", count = "number",
  rel_tol = "number", abs_tol = "number", max_evaluations = "number", breaks = "table", components = "number",
  method = "string", seed = "number" }

-- These blame the caller of the public function that calls them.
local function check(condition, message, ...)
  if not condition then error("ferry: " .. message:format(...), 3) end
end

local function is_callable(f)
  local meta = getmetatable(f)
  return type(f) == "function" or type(meta) == "table" and meta.__call
end

local function check_launch(f, options, count)
  local problem
  if not is_callable(f) then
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
        problem = ("the option '%s' must be a %s"):format(name, (option_types[name]:gsub("number", "%0, 0 or more")))
      elseif name == "method" and value ~= "cubature" and value ~= "sampling" then
        problem = "the method must be 'cubature' or 'sampling'"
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

local function length_of(input)
  return type(input) == "table" and #input or type(input) == "cdata" and results(native.length(input)) or nil
end

local function new_array(element, count)
  local ok, array = pcall(ffi.new, element .. "[?]", count)
  return ok and array or error("ferry: no room for the results: " .. array, 0)
end

function ferry.map(f, ...)
  local inputs, options = { ... }, {}
  local last = inputs[#inputs]
  if #inputs > 1 and type(last) == "table" and last[1] == nil then options = table.remove(inputs) end
  local count, any_array = options.count, false
  for k = 1, select("#", ...) - (options == last and 1 or 0) do
    local input = inputs[k]
    check(type(input) ~= "nil", "input %d of map is nil", k)
    local length = length_of(input)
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

function ferry.sum(count, f, options)
  check_launch(f, options or {}, count)
  return results(native.sum(f, options or {}, count, new_array))[0]
end

function ferry.reduce(count, f, initial, combine, options)
  check_launch(f, options or {}, count)
  local is_integer = ffi.istype("int64_t", initial) or ffi.istype("uint64_t", initial)
  check(type(initial) == "number" or is_integer, "reduce needs a number to start from")
  check(is_callable(combine), "reduce needs a function that combines two numbers")
  local function start(element)
    if element == "double" and is_integer then
      error("ferry: reduce needs a number to start from, as its terms are numbers", 0)
    elseif element ~= "double" and not is_integer and not (initial % 1 == 0 and math.abs(initial) < 2 ^ 63) then
      error("ferry: reduce needs a 64-bit integer to start from, as its terms are such integers", 0)
    end
    return ffi.new(element .. "[1]", initial)
  end
  return results(native.reduce(f, options or {}, count, start, combine))[0]
end

-- module.cc has the same layouts.
local integral_type = ffi.typeof(
  "struct { double value, error; size_t evaluations; bool converged; uint8_t verdict; double point; }")
local integrals_type = ffi.typeof("$[?]", integral_type)
local task_type = ffi.typeof(
  "struct { uint32_t dimensions, break_count; const double *from, *to, *breaks; $ *results; double *point; }",
  integral_type)
local most_dimensions, most_rows = 32, 2 ^ 31 - 1

-- A list of integrals of `f`, which may stand for the user's function. `count` is nil unless they are a batch.
local function integrate(f, user_function, from, to, options, count)
  local is_box = type(from) == "table" and type(to) == "table"
  local lows, highs = packed(is_box and from or { from or false }), packed(is_box and to or { to or false })
  local dimensions, breaks = is_box and #from or 1, packed(options.breaks or {})
  local problem = not (lows and highs) and "the limits must be two numbers, or two lists of numbers"
    or is_box and (#to ~= #from or #from < 1 or #from > most_dimensions) and "a box needs 1 to 32 limits at each corner"
    or not breaks and "the breaks must be numbers"
    or dimensions > 1 and (count or options.breaks) and "batches and breaks are for one dimension only"
  if problem then error("ferry: " .. problem, 3) end

  local raw, point, integrals = integrals_type(count or 1), new_array("double", dimensions), {}
  local task = task_type(dimensions, #(options.breaks or {}), lows, highs, breaks, raw, point)
  for component = 1, math.max(options.components or 1, 1) do
    local part = component == 1 and f or function(...) return (select(component, f(...))) end
    results(native.integrate(part, options, count, user_function, task, lows, highs, breaks))
    for row = 1, count or 1 do
      local found = raw[row - 1]
      local whole = integrals[row]
        or { value = options.components and {}, error = 0, evaluations = 0, converged = true }
      if options.components then whole.value[component] = found.value else whole.value = found.value end
      whole.error = math.max(whole.error, found.error)
      whole.evaluations = whole.evaluations + tonumber(found.evaluations)
      if whole.converged and not found.converged then
        whole.converged, whole.reason, whole.point = false, native.describe(found.verdict), found.point
        if dimensions > 1 then whole.point = {} end
        for axis = 1, dimensions > 1 and dimensions or 0 do whole.point[axis] = point[axis - 1] end
      end
      integrals[row] = whole
    end
  end
  return integrals
end

function ferry.integrate(f, from, to, options)
  check_launch(f, options or {}, 1)
  return integrate(f, f, from, to, options or {})[1]
end

function ferry.integrate_each(f, from, to, rows, options)
  options = options or {}
  check_launch(f, options, 1)
  local length = length_of(rows)
  local count = options.count or length
  check(type(rows) == "table" or type(rows) == "cdata", "integrate_each needs a table or an FFI array of rows")
  check(count, "the rows have no length; give the option 'count'")
  check(count % 1 == 0 and count <= math.min(length or count, most_rows), "there cannot be %s rows", count)
  rows = type(rows) == "table" and packed(rows) or rows
  local first = type(rows) == "cdata" and 1 or 0
  return (integrate(function(x, item) return f(x, rows[item - first]) end, f, from, to, options, count))
end

-- Items compile this as they would the user's own code.
local Random = {}
Random.__index = Random
local random_pair = results(native.make_builtin("ferry.random_pair", native.random_pair))
local floor, sqrt, log, cos = math.floor, math.sqrt, math.log, math.cos

local function is_whole(number)
  return type(number) == "number" and number >= 0 and number <= 2 ^ 53 and number % 1 == 0
end

function ferry.random(seed, stream)
  stream = stream or 0
  if not (is_whole(seed) and is_whole(stream)) then
    error("ferry: a seed and a stream must be whole numbers from 0 to 2^53", 2)
  end
  return setmetatable({ seed = seed, stream = stream, block = 0, spare = 0 }, Random)
end

function Random:uniform()
  local value, spare = self.spare, 0
  if value == 0 then
    value, spare = random_pair(self.seed, self.stream, self.block)
    self.block = self.block + 1
  end
  self.spare = spare
  return value
end

function Random:normal() return sqrt(-2 * log(self:uniform())) * cos(6.283185307179586 * self:uniform()) end

-- As math.random.
function Random:__call(low, high)
  if not low then return self:uniform() end
  if not high then low, high = 1, low end
  return floor(self:uniform() * (high - low + 1)) + low
end

-- Inside an item, nested.lua takes the place of these.
for _, name in ipairs({ "map", "for_each", "sum", "reduce", "integrate", "integrate_each" }) do
  native.make_builtin("ferry." .. name, ferry[name])
end

return ferry
