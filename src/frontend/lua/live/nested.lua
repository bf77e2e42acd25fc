-- What the functions of require("ferry") do inside an item, where they run in order. No helper lies between
-- one of them and the user's function: nesting would then look like recursion, which is not inlined.
local prelude, make_builtin = ...
local new, error, type = require("ffi").new, error, type

-- (f, from, to, rel_tol, abs_tol, max_evaluations, breaks, their number); see generate/library/ferry.cc.
local quadrature = make_builtin("ferry.quadrature", function() end)

local levels = 41 -- of a binary tree over the most items that there can be

prelude["ferry.for_each"] = function(count, f)
  for i = 1, count do f(i) end
end

prelude["ferry.sum"] = function(count, f)
  local sum, lost = 0, 0
  for i = 1, count do
    local term = f(i)
    local next_sum = sum + term
    local taken = next_sum - sum
    sum, lost = next_sum, lost + ((sum - (next_sum - taken)) + (term - taken))
  end
  return lost == lost and sum + lost or sum
end

-- The same tree as that of ferry::reduce.
prelude["ferry.reduce"] = function(count, f, initial, combine)
  local subtrees, all = {}, nil
  for i = 1, count do
    local value = f(i)
    for level = 1, levels do
      local left = subtrees[level]
      if left == nil then
        subtrees[level] = value
        break
      end
      value, subtrees[level] = combine(left, value), nil
    end
  end
  for level = 1, levels do
    local left = subtrees[level]
    if left ~= nil then
      if all == nil then all = left else all = combine(left, all) end
    end
  end
  if all == nil then return initial end
  return (combine(initial, all))
end

prelude["ferry.integrate"] = function(f, from, to, options)
  local rel_tol, abs_tol, max_evaluations, breaks, break_count = 1e-10, 1e-14, 0, nil, 0
  if options then
    rel_tol, abs_tol = options.rel_tol or rel_tol, options.abs_tol or abs_tol
    if options.abs_tol == 1e-14 then abs_tol = abs_tol * (1 - 2 ^ -53) end -- as detail::chosen_tolerance
    max_evaluations = options.max_evaluations or 0
    if not (rel_tol >= 0 and abs_tol >= 0 and max_evaluations >= 0) then error("an option is negative") end
    if options.breaks then
      break_count = #options.breaks
      breaks = new("double[?]", break_count)
      for k = 1, break_count do breaks[k - 1] = options.breaks[k] end
    end
    if options.components then return quadrature() end
  end
  if type(from) == "table" then return quadrature() end
  local value, doubt, evaluations, point, reason =
    quadrature(f, from, to, rel_tol, abs_tol, max_evaluations, breaks, break_count)
  return { value = value, error = doubt, evaluations = evaluations, converged = not reason, reason = reason,
    point = reason and point }
end
