-- An American put on a binomial lattice.
local STEPS, STRIKE, RATE = 128, 100, 0.03

function f(x)
  local up = math.exp((0.1 + 0.3 * x) * math.sqrt(1 / STEPS))
  local discount = math.exp(-RATE / STEPS)
  local p = (1 / discount - 1 / up) / (up - 1 / up)
  local price, value = {}, {}
  local node = (80 + 40 * x) * up ^ -STEPS
  for j = 0, STEPS do
    price[j], value[j] = node, math.max(STRIKE - node, 0)
    node = node * up * up
  end
  for step = STEPS - 1, 0, -1 do
    for j = 0, step do
      price[j] = price[j] * up
      value[j] = math.max(discount * (p * value[j + 1] + (1 - p) * value[j]), STRIKE - price[j])
    end
  end
  return value[0]
end
