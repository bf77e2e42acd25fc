local market = { strike = 100, rate = 0.03, volatility = 0.25, years = 1.5 }

local function normal_cdf(z)
  local t = 1 / (1 + 0.2316419 * math.abs(z))
  local series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
  local tail = 0.3989422804014327 * math.exp(-z * z / 2) * series
  return z < 0 and tail or 1 - tail
end

function f(x)
  local spot, spread = 50 + 100 * x, market.volatility * math.sqrt(market.years)
  local d1 = (math.log(spot / market.strike) + market.rate * market.years) / spread + spread / 2
  return spot * normal_cdf(d1) - market.strike * math.exp(-market.rate * market.years) * normal_cdf(d1 - spread)
end
