local squares, words, chain = {}, {}, nil
for i = 1, 100 do
  squares[i * i], words["w" .. i] = i, { weight = i / 2 }
  chain = { value = i, rest = chain }
end
local defaults = setmetatable({ a = 1 }, { __index = function(_, key) return #key end })
local function insert(tree, key)
  if not tree then return { key = key } end
  local side = key < tree.key and "left" or "right"
  tree[side] = insert(tree[side], key)
  return tree
end
local function height(tree) return tree and 1 + math.max(height(tree.left), height(tree.right)) or 0 end

local checks = {
  function(x) return (squares[8 * x] or -1) + words["w" .. 8 * x].weight + defaults.a + defaults.other end,
  function(x)
    local link = chain
    while link.value > 10 * x do link = link.rest end
    return link.value
  end,
  function(x)
    local sparse, total = {}, 0
    for i = 100, -20, -1 do sparse[i * math.ceil(x) ^ 3] = i end
    sparse[0.5], sparse[true], sparse[sparse] = 3, 4, 5
    for key, value in pairs(sparse) do
      total = total + value
      sparse[key] = nil
    end
    return total + (next(sparse) == nil and 1 or 0)
  end,
  function(x)
    local grid = {}
    for i = 1, 4 do
      for j = 1, 4 do grid[i .. "," .. j] = i * x + j end
    end
    return grid["2,3"] + grid[math.ceil(x) .. ",1"] + (grid.missing or 0)
  end,
  function(x)
    local tree
    for i = 1, 30 do tree = insert(tree, math.sin(i * x)) end
    return height(tree)
  end,
  function(x) -- equal elements end where LuaJIT puts them
    local list, total = {}, 0
    for i = 1, 40 do list[i] = { rank = (i * 8 * x) % 5, id = i } end
    table.sort(list, function(a, b) return a.rank < b.rank end)
    for i, item in ipairs(list) do total = total + i * item.id end
    return total
  end,
  function(x)
    local list = table.move({ 1, 2, x, 4 }, 1, 4, 2)
    return table.maxn(list) + table.getn(list) + list[4] + #table.concat(list, ", ")
  end,
  function(x)
    local written = 0
    local store = {}
    local proxy = setmetatable({}, {
      __index = store,
      __newindex = function(_, key, value) written = written + 1 store[key] = value * 2 end,
      __concat = function(a, b) return type(a) == "table" and b or a end,
      __le = function() return x > 2 end,
      __mod = function(_, b) return b end,
    })
    proxy.a, proxy[1] = x, 2
    rawset(proxy, "b", 1)
    proxy.b = 5
    return proxy.a + proxy[1] + proxy.b + written + (proxy .. 3) + (proxy <= proxy and 1 or 0) + proxy % 9
  end,
  function(x) -- a table that is written after it has been chosen keeps its identity
    local a, b = { v = 1 }, { v = 2 }
    for i = 1, 5 do
      local fresh = { v = i }
      local chosen = i < x and a or i > 3 and fresh or b
      chosen.v = chosen.v + x
      a, b = b, fresh
    end
    return a.v + 10 * b.v
  end,
  function(x)
    local old, new = {}, {}
    for i = 0, 20 do old[i], new[i] = i == 10 and x or 0, 0 end
    for _ = 1, 7 do
      for i = 1, 19 do new[i] = (old[i - 1] + old[i + 1]) / 2 end
      old, new = new, old
    end
    return old[9]
  end,
}

function f(which, x) return checks[which](x) end
count = #checks
