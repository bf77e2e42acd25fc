-- Makes a function of the text of --lua. `given` lists the names that have values.
local function integrand_for(text, given)
  local util = require("jit.util")
  local function compile(source)
    local chunk, problem = loadstring(source, "=--lua")
    return chunk or error(problem, 0)
  end

  local function opcode(instruction) return bit.band(instruction, 0xff) end
  local reads_global = opcode(util.funcbc(compile("return name"), 1))
  local mentioned = {}
  local function find_globals(code)
    local info = util.funcinfo(code)
    for pc = 1, info.bytecodes - 1 do
      local instruction = util.funcbc(code, pc)
      if opcode(instruction) == reads_global then
        mentioned[#mentioned + 1] = util.funck(code, -bit.rshift(instruction, 16) - 1)
      end
    end
    for k = 1, info.gcconsts do
      if type(util.funck(code, -k)) == "proto" then find_globals(util.funck(code, -k)) end
    end
  end
  find_globals(compile("return " .. text))

  local environment, parameters, is_parameter, is_given, has_letters = {}, {}, {}, {}, {}
  local function add(name)
    if not is_parameter[name] then parameters[#parameters + 1] = name end
    is_parameter[name] = true
    if not is_given[name] then has_letters[name:lower()] = true end
  end
  for _, name in ipairs(given) do is_given[name] = true end
  for _, name in ipairs(mentioned) do
    local is_library = (name == "ferry" or name == "ffi") and not is_given[name]
    environment[name] = is_library and require(name) or math[name] or _G[name]
    -- An unknown name that is called or indexed is a mistake, which Lua will report.
    local is_value = not text:find("%f[%w_]" .. name .. "%s*[(.:[]")
    if is_given[name] or environment[name] == nil and is_value then add(name) end
  end
  for _, name in ipairs(given) do
    if not has_letters[name:lower()] then add(name) end
  end
  local chunk = compile(("return function(%s) return (%s\n) end"):format(table.concat(parameters, ", "), text))
  return setfenv(chunk, environment)()
end

return integrand_for
