-- What the compiler asks of a live Lua state and cannot ask through the C interface.
local ffi = require("ffi")
local funcinfo = require("jit.util").funcinfo
local pcall, tonumber, tostring, type, pairs = pcall, tonumber, tostring, type, pairs
local libraries = { math = require("math"), bit = require("bit"), string = require("string"),
  table = require("table"), io = require("io"), os = require("os"), coroutine = require("coroutine"),
  debug = require("debug"), ffi = ffi, jit = require("jit") }
local loaded, require = package.loaded, require
local metatypes = libraries.debug.getfenv(ffi.metatype)

local require_id = -1 -- LuaJIT gives it none

local inspect = {}

-- LuaJIT's number for a built-in function.
function inspect.builtin_id(f) return f == require and require_id or funcinfo(f).ffid end

-- ferry's own built-ins. A file's loader and the module that it requires each run this, and share the list.
local registry = libraries.debug.getregistry()
registry["ferry built-ins"] = registry["ferry built-ins"] or {}
local own_names = registry["ferry built-ins"]

function inspect.own_name(f) return own_names[f] end

function inspect.make_builtin(name, f)
  own_names[f] = name
  return f
end

-- The name of each built-in, by number. Only a state that has run nothing else is sure to answer truly.
function inspect.builtin_names()
  local names = { [funcinfo((ipairs({}))).ffid] = "ipairs iterator" }
  local function add(prefix, library)
    for name, f in pairs(library) do
      local id = type(f) == "function" and inspect.builtin_id(f)
      if id then names[id] = prefix .. name end
    end
  end
  add("", _G)
  for _, name in ipairs({ "new", "clear" }) do -- these put themselves in `table` once they are required
    names[funcinfo(package.preload["table." .. name]()).ffid] = "table." .. name
    libraries.table[name] = nil
  end
  for name, library in pairs(libraries) do add(name .. ".", library) end
  return names
end

local pure = { tostring = tostring, tonumber = tonumber }
for name, f in pairs(libraries.string) do pure["string." .. name] = f end

function inspect.evaluate(name, ...) return pure[name](...) end

function inspect.integer64(number) return ffi.new("uint64_t", number) end

function inspect.type_id(declaration) return tonumber(ffi.typeof(declaration)) end

function inspect.is_ctype(cdata)
  local _, text = pcall(tostring, cdata)
  return text == tostring(ffi.typeof(cdata))
end

function inspect.type_info(id)
  local entry = ffi.typeinfo(id)
  return entry.info, entry.size, entry.sib, entry.name
end

function inspect.metatype(id) return metatypes[-id] end

function inspect.size(cdata) return ffi.sizeof(cdata) end

function inspect.is_library(value)
  return libraries.debug.getmetatable(value) == libraries.debug.getmetatable(ffi.C)
end

function inspect.index(library, name) return library[name] end

-- Only a constant can be an array's length.
function inspect.is_constant(name) return ffi.typeof("char[(" .. name .. ") * 0]") end

function inspect.loaded_module(name) return loaded[name] end

return inspect
