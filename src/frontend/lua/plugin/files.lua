-- Prepares a new state for a user's files, and finds their functions afterwards.
local files = {}
local folders, modules, required = {}, {}, {}
local predefined = {}
for name, value in pairs(_G) do predefined[name] = value end
local globals, ipairs, next, type, loadfile, open = _G, ipairs, next, type, loadfile, io.open

-- Unlike package.path, this takes a folder's name as it is, whatever characters it holds.
table.insert(package.loaders, 2, function(name)
  local tried = ""
  for _, folder in ipairs(folders) do
    for _, ending in ipairs({ ".lua", "/init.lua" }) do
      local path = folder .. name:gsub("%.", "/") .. ending
      local file = open(path)
      if file then
        file:close()
        required[#required + 1] = path
        local chunk, problem = loadfile(path)
        return chunk or error(problem, 0)
      end
      tried = tried .. "\n\tno file '" .. path .. "'"
    end
  end
  required[#required + 1] = package.searchpath(name, package.path) -- what the next loader will read
  return tried
end)

-- While the files load, these note what they read.
local readers = {}
for holder, names in pairs({ [_G] = { "dofile", "loadfile" }, [io] = { "open", "lines", "input" } }) do
  for _, name in ipairs(names) do
    local original = holder[name]
    local function noting(...)
      local path, mode = ...
      local reads = type(path) == "string" and (name ~= "open" or not mode or mode:find("r"))
      if reads then required[#required + 1] = path end
      return original(...)
    end
    holder[name] = noting
    readers[#readers + 1] = { holder = holder, name = name, original = original, noting = noting }
  end
end

function files.provide_ferry(path)
  package.preload.ferry = function() return assert(package.loadlib(path, "luaopen_ferry"))() end
end

rawset(os, "exit", function() error("os.exit would end the program that loads this file", 2) end)

function files.search_beside(path) folders[#folders + 1] = path:match("^(.*/)") or "" end

-- Ends the loading.
function files.required()
  for _, reader in ipairs(readers) do
    if reader.holder[reader.name] == reader.noting then reader.holder[reader.name] = reader.original end
  end
  return required
end

function files.add_module(module)
  if type(module) == "table" then modules[#modules + 1] = module end
end

-- By name: the global functions, those in global tables, and those in the tables that the files return.
function files.functions()
  local found = {}
  local function add(prefix, holder)
    for name, value in next, holder do
      if type(name) == "string" and type(value) == "function" and value ~= predefined[name] then
        found[prefix .. name] = value
      end
    end
  end
  for name, value in next, globals do
    if type(name) == "string" and type(value) == "table" and value ~= predefined[name] then add(name .. ".", value) end
  end
  for _, module in ipairs(modules) do add("", module) end
  add("", globals)
  return found
end

return files
