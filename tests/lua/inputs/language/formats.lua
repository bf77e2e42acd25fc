local reals = { 0, -0.5, 2.5, 1 / 3, 1e-5, 0.0001, 123456.5, 999999.5, 1e14, -1e15 / 7, 1.7976931348623157e308, 5e-324,
  2.2250738585072009e-308, 0.99999999999999989, -1 / 0, 0 / 0 }
local texts = { "", "plain", 'a "b"\n\\', "\0001\r\127\31" }

local function hash(text)
  local value = 0
  for i = 1, #text do value = (value * 31 + text:byte(i)) % 1000003 end
  return value
end

local checks = {
  function(x) return x .. ("|%g|%.17g|%#.3G|%.0g|%-12g|"):format(x, x, x, x, x) end,
  function(x) return ("%f|%+.0f|%#.0f|%012.3f|%.99f|% F"):format(x, x, x, x, x, x) end,
  function(x) return ("%e|%.0E|%-+14.2e|%a|%.2A|%014.0a"):format(x, x, x, x, x, x) end,
  function(x) return ("%d|%+5i|%-5d|%05d|%.3d|%.0d|%u|%#x|%#08X|%#o"):format(x, x, x, x, x, x, x, x, x, x) end,
  function(_, k)
    local text = texts[k % 4 + 1]
    return ("%q|%8s|%-8.2s|%3c|%s"):format(text, text, text, 60.5 + k, k > 3)
  end,
  function(_, k)
    local big = 0x7123456789abcdefLL * k
    return ("%d|%x|%s|%s"):format(big, big, big, big + 0ULL) .. bit.tohex(big) .. bit.tohex(-k) .. bit.tohex(big, k - 8)
  end,
}

function f(which, x)
  local k = math.ceil(4 * x)
  return hash(checks[which](reals[k], k))
end
count = #checks
