-- Each needs far more memory or time than an item has, unless it takes as little as it does in LuaJIT.
local function hash(text) return #text + text:byte(1) + 3 * text:byte(-1) + 7 * text:byte(#text / 3) end
local function size(t)
  local total = 0
  for key, value in pairs(t) do total = total + key % 1009 + value end
  return total
end

local checks = {
  function(n) return hash(("aB"):rep(n, "-"):upper():reverse():lower()) end,
  function(n) local t = {} for i = 1, n do t[i] = i end return hash(table.concat(t, ",")) end,
  function(n) return hash((("ab "):rep(n):gsub("%a+", "<%0>"))) end,
  function(n) local s = "" for i = 1, n / 4 do s = s .. i % 10 .. "," end return hash(s) end,
  function(n) local s = "" for i = 1, n / 4 do s = i % 10 .. s end return hash(s) end,
  function(n) local s = "" for i = 1, n / 8 do s = ("(%s,%d)"):format(s, i % 10) end return hash(s) end,
  function(n)
    local s, total = ("abc"):rep(n / 8), 0
    while #s > 0 do s, total = s:sub(2), total + s:byte() end
    return total
  end,
  function(n) -- strings that share their bytes stay apart
    local s = ("x"):rep(60) .. n .. "a"
    s = s .. "b"
    local one, other, cut = s .. "1", s .. "2", s:sub(2, -2) .. "3"
    return hash(one) + 3 * hash(other) + 5 * hash(cut) + 7 * hash(s) + hash("<" .. one) + 2 * hash(">" .. one)
  end,
  function(n) local t = {} for e = 0, 40 do t[2 ^ e], t[2 ^ e - 1], t[3 ^ (e % 30)] = n, e, 1 end return size(t) end,
  function(n) local t = {} for i = 1, n / 4 do t[i * i], t[1000 * i] = i, 1 end return size(t) end,
  function(n) local t = {} for i = n, 1, -1 do t[i] = i end return #t + size(t) end,
  function(n) local t = {} for i = 1, 25 * n do t[i * 1000.5], t[(i - 5) * 1000.5] = 1, nil end return size(t) end,
  function(n)
    local t, copy = {}, {}
    for i = 1, 0.95 * n do t[-i] = i end
    for key, value in pairs(t) do copy[key] = value end
    return size(copy)
  end,
}

function f(which) return checks[which](200000) end
count = #checks
