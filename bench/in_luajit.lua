-- in_luajit.lua FILE COUNT: what loaded.cc does, as a plain loop under LuaJIT's own compiler.
local file, count = arg[1], tonumber(arg[2])
dofile(file)
local f, best, sum = _G.f, math.huge, nil
for _ = 1, 3 do
  local start = os.clock()
  sum = 0
  for i = 0, count - 1 do sum = sum + f(i / count) end
  best = math.min(best, os.clock() - start)
end
print(("%s %.9f %.15g"):format(file:match("([^/]*)%.lua$"), best, sum))
