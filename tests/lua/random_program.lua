-- Writes a file of random functions: random_program(seed, count) gives its text, which defines `count` and
-- f(which, x). They use only arithmetic that is exact on every device, and nothing that depends on the order
-- of pairs or on the length of a table with holes. So they must agree with LuaJIT to the last bit.
local random = math.random

local header = [[
local ffi = require("ffi")
ffi.cdef("typedef struct { double a; float b; int16_t c; } triple;")
local floor, min, max = math.floor, math.min, math.max
local shared = { scale = 1.5, steps = 3, name = "b", list = { 2, 0.25, -7, 11 },
  rows = { { a = 1 }, { a = 2.5, b = 4 } } }
local Pair = { weight = 0.5 }
Pair.__index = Pair
local function pair(a, b) return setmetatable({ a = a, b = b }, Pair) end
function Pair.__add(p, q) return pair(p.a + q.a, p.b + q.b) end
function Pair.__mul(p, q)
  if type(p) == "number" then return q * p end
  return type(q) == "number" and pair(p.a * q, p.b * q) or pair(p.a * q.b, p.b - q.a)
end
function Pair.__unm(p) return pair(p.b, -p.a) end
function Pair.__eq(p, q) return p.a == q.a end
function Pair.__lt(p, q) return p.b < q.b end
function Pair.__call(p, t) return p.a * t + p.b end
function Pair:norm() return self.a * self.weight + self.b end
local function whole(v, n) v = floor(v) % n return v >= 0 and v < n and v or 0 end
local function score(v)
  if type(v) == "number" then return v elseif type(v) == "string" then return #v + (v:byte(-1) or 0) end
  return v == nil and -1 or v == false and -2 or v == true and -3 or #type(v)
end
local function total(...)
  local sum = select("#", ...)
  for i = 1, sum do sum = sum + i * score((select(i, ...))) end
  return sum
end
local functions = {}
function f(which, x) return functions[which](x) end
]]

-- In a template, <kind> is an expression, [kind] a variable that exists, and {kind:name} declares one.
-- @name repeats a declared name, and $ is a block. Nothing else uses a variable whose kind starts with !.
local leaves = {
  number = { "x", "0.5", "3", "-1.25", "0", "shared.scale", "[number]", "[number]", "[number]", "[small]" },
  small = { "1", "2", "0", "4", "shared.steps", "[small]", "[small]", "whole(x * 4, 5)" },
  test = { "x > 1", "x < 2.5", "[any]", "[number] < 2" },
  string = { '"a"', '"b"', '""', "shared.name", "[string]" },
  any = { "nil", "false", "true", "[any]", "[any]", "[number]", "[string]" },
  list = { "{}", "{ x, 1, 2 }", "[list]", "[list]" },
  map = { "{}", "{ a = x }", "[map]", "[map]" },
  pair = { "pair(x, 1)", "[pair]", "[pair]" },
  callable = { "math.abs", "floor", "[callable]", "[callable]" },
  wide = { "7LL", "0x9e3779b97f4a7c15ULL", "[wide]" },
  array = { 'ffi.new("double[5]", x)', 'ffi.new("int32_t[?]", 5, 2)', 'ffi.new("uint8_t[5]", { 1, 2 })', "[array]" },
  triple = { 'ffi.new("triple", x, 0.1)', "[triple]" },
}

local branches = {
  number = {
    "(<number> + <number>)", "(<number> - <number>)", "(<number> * <number>)", "(<number> / <number>)",
    "(<number> % <number>)", "(- <number>)", "math.sqrt(math.abs(<number>))", "floor(<number>)",
    "math.ceil(<number>)", "min(<number>, <number>)", "max(<number>, <small>, <number>)",
    "(<test> and <number> or <number>)", "score(<any>)", "total(<values>)", "#(<list>)",
    "((<list>)[<small>] or <number>)", "(shared.list[<small>] or 9)", "(shared.rows[<small> % 2 + 1].b or 3)",
    "(<pair>).a", "(<pair>):norm()", "(<callable>)(<number>)", "(<callable>)(<number>)",
    "bit.bxor(whole(<number>, 1e6), bit.lshift(<small>, 29))", "bit.ror(<small> - 3, <small>)",
    "tonumber(<wide> % 1000)", "(<array>)[<small> % 5]", "(<triple>).b", "(<triple>).c",
    "(<small> * <small> - <small>)", "select(2, math.modf(<number>))", "(shared.list[max(<small>, 1)] + 1)",
  },
  small = {
    "whole(<number>, 6)", "((<small> + <small>) % 5)", "bit.band(<small> - 2, 3)", "min(#(<list>), 5)",
    "(<test> and <small> or <small>)",
  },
  test = {
    "(<number> < <number>)", "(<number> >= <number>)", "(<small> == <small>)", "(<any> == <any>)",
    "(<any> ~= nil)", "(not <test>)", "(<test> and <test>)", "(<test> or <test>)", "(<string> < <string>)",
    "(<pair> == <pair>)", "(<pair> <= <pair>)", "(<wide> > <wide>)", '(type(<any>) == "number")',
    "rawequal(<pair>, <pair>)", "(<list> == <list>)",
  },
  string = {
    "(<string>:sub(-3) .. <small>)", '(<test> and <string> or "ab")', "type(<any>)",
    "tostring(<small> / 8 + 1)", '("%d:%s"):format(<small>, <string>:sub(1, 2))',
  },
  any = {
    "<number>", "<string>", "<test>", "<pair>", "<callable>", "(<any> or <any>)", "(<any> and <any>)",
    "(<map>)[<key>]", "(<map>).a", "(select(<small> + 1, <values>))", "(<list>)[<small>]",
  },
  key = { "<small>", "<string>", "<small> * 37 - 40", "<small> / 2", "not <test>", "[pair]" },
  values = {
    "<any>", "<number>, <any>", "<any>, <values>", "unpack(<list>, 1, <small>)", "pcall(<callable>, <number>) or 1",
    "(function(...) if <test> then return ... end return <any>, ... end)(<values>)",
  },
  list = { "{ <number>, <number> }", "{ <small>, <number>, <number>, <small> }", "(<test> and <list> or <list>)" },
  map = { "{ a = <any>, b = <any> }", "{ [<key>] = <any>, <any> }", "setmetatable({}, { __index = <map> })" },
  pair = {
    "pair(<number>, <number>)", "(<pair> + <pair>)", "(<pair> * <pair>)", "(<number> * <pair>)", "(- <pair>)",
    "(<test> and <pair> or <pair>)",
  },
  callable = {
    "function({number:t}) return <number> end", "function({number:t}) $ return <number> + @t end", "<pair>",
    "(<test> and <callable> or <callable>)",
  },
  wide = {
    "(<wide> * <wide> + <small>)", "(<wide> / <small>)", "(<wide> - whole(<number>, 1e9))",
    "bit.bxor(<wide>, bit.rshift(<wide>, <small> * 9))", "(- <wide>)",
  },
  triple = { 'ffi.new("triple", <number>, <number>, <small> * 9000)', 'ffi.new("triple", { b = <number> })' },
}

local simple = {
  "[number] = <number>", "[number] = <number>", "[any] = <any>", "[pair] = <pair>", "[list] = <list>",
  "[string] = <string>", "[wide] = <wide>", "[small] = <small>", "sum = sum + <number>",
  "[number], [number] = <number>, <number>", "[any], [any] = <values>",
  "local {number:v} = <number>", "local {any:v}, {any:w} = <values>", "local {list:v} = <list>",
  "local {map:v} = <map>", "local {pair:v} = <pair>", "local {callable:v} = <callable>",
  "local {string:v} = <string>", "local {wide:v} = <wide>", "local {array:v} = <array>", "local {triple:v} = <triple>",
  "table.insert(<list>, <number>)", "table.insert(<list>, 1, <number>)", "sum = sum + (table.remove(<list>) or 0)",
  "(<map>)[<key>] = <any>", "(<map>).a = <any>",
  "(<pair>).b = <number>", "(<array>)[<small> % 5] = <small> * 70", "(<triple>).b = <number>",
}

local compound = {
  "if <test> then $ end", "if <test> then $ else $ end", "if <test> then $ elseif <test> then $ else $ end",
  "for {small:i} = 1, <small> do $ end", "for {small:i} = <small>, 0, -1 do $ if <test> then break end end",
  "for {number:t} = 0.5, <small>, 0.75 do $ end",
  "for {number:i}, {number:v} in ipairs(<list>) do if @i > 4 then break end $ end",
  "do local {!number:n} = 0; while @n < <small> do @n = @n + 1; $ end end",
  "do local {!number:n} = 0; repeat @n = @n + 1; $ until @n > 2 or <test> end",
  "for {small:i} = 1, 3 do if <test> then goto @i end do $ end ::@i:: end",
  "if not pcall(function() $ assert(<test>) end) then $ end",
  "sum = sum + score(select(2, pcall(function() $ if <test> then error({}) end error(<string>, 0) end)) == 'a')",
  "do local function {!callable:g}({!small:n}) if @n <= 0 then return <number> end $ return @g(@n - 1) + 1 end " ..
    "sum = sum + @g(<small>) end",
  "do local function {!callable:g}({!small:n}, {number:v}) if @n <= 0 then return @v end " ..
    "return @g(@n - 1, <number>) end sum = sum + @g(<small>, <number>) end",
  "for {!any:k}, {!any:v} in pairs(<map>) do steps = steps + #type(@k) * #type(@v) end",
  "do local {!list:v} = {}; for {small:i} = 1, 4 do $ @v[@i] = <number> end sum = sum + (@v[<small>] or 7) end",
  "do local {!list:v} = { 1 }; for {small:i} = 3, <small>, -1 do @v[@i] = <any>; $ end sum = sum + score(@v[2]) end",
  "do local {list:v} = <list>; @v[#@v + 1] = <number> end",
  "if <test> and <test> then return <number> end",
}

local scope, names
local expand

local function pick(list) return list[random(#list)] end

local function variable(kind)
  local fitting = {}
  for _, entry in ipairs(scope) do
    if entry.kind == kind then fitting[#fitting + 1] = entry.name end
  end
  return #fitting > 0 and pick(fitting) or nil
end

local function scoped(produce)
  local size = #scope
  local text = produce()
  for i = #scope, size + 1, -1 do scope[i] = nil end
  return text
end

local function expression(kind, depth)
  local deeper = branches[kind] and (not leaves[kind] or depth > 0 and random() < 0.7)
  return scoped(function()
    local text
    repeat text = expand(pick(deeper and branches[kind] or leaves[kind]), depth - 1) until text
    return kind == "string" and "(" .. text .. ")" or text
  end)
end

local function statements(count, depth)
  local lines = {}
  while #lines < count do
    local line
    if depth > 0 and random() < 0.35 then
      line = scoped(function() return expand(pick(compound), depth - 1) end)
    else
      line = expand(pick(simple), math.min(depth + 1, 2))
    end
    lines[#lines + 1] = line and line .. ";\n"
  end
  return table.concat(lines)
end

-- Gives nil if the template needs a variable that does not exist.
function expand(template, depth)
  local declared, pending, missing = {}, {}, false
  local is_local = template:find("local {%l")
  local function reveal()
    for i = 1, #pending do scope[#scope + 1], pending[i] = pending[i], nil end
  end
  local actions = {
    { "^<(%l+)>", function(kind) return expression(kind, depth) end },
    { "^%[?(%l+)%]", function(kind)
      local name = variable(kind)
      missing = missing or not name
      return name or ""
    end },
    { "^{(!?%l+):(%l)}", function(kind, label)
      names = names + 1
      declared[label] = label .. names
      pending[#pending + 1] = { kind = kind, name = declared[label] }
      if not is_local and not template:find("^for") then reveal() end
      return declared[label]
    end },
    { "^@(%l)", function(label) return declared[label] end },
    { "^%$", function()
      reveal()
      return scoped(function() return statements(random(2), depth) end)
    end },
    { "^(.)", function(character) return character end },
  }
  local parts, position = {}, 1
  while position <= #template do
    for _, action in ipairs(actions) do
      local _, last, first_capture, second_capture = template:find(action[1], position)
      if last then
        parts[#parts + 1], position = action[2](first_capture, second_capture), last + 1
        break
      end
    end
  end
  if missing then return nil end
  reveal()
  return table.concat(parts)
end

local function random_function(index)
  scope, names = {}, 0
  local body = statements(random(3, 7), 2)
  local results = { "sum", "steps" }
  local summaries = { number = "%s", any = "score(%s)", string = "score(%s)", pair = "%s:norm()", list = "#%s",
    map = "score(%s.a)", wide = "tonumber(%s %% 97)", array = "%s[1]", triple = "%s.b", callable = "%s(2)" }
  for _, entry in ipairs(scope) do results[#results + 1] = summaries[entry.kind]:format(entry.name) end
  -- One NaN would hide every other result.
  return ("functions[%d] = function(x)\nlocal sum, steps = 0, 0\n%sreturn finite(%s)\nend\n")
    :format(index, body, table.concat(results, ") + finite("))
end

return function(seed, count)
  math.randomseed(seed)
  local parts = { header, "count = ", count, "\nlocal function finite(v) return v - v == 0 and v or 0.125 end\n" }
  for index = 1, count do parts[#parts + 1] = random_function(index) end
  return table.concat(parts)
end
