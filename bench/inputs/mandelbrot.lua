function f(x)
  local a, b = x * 1000 % 1 * 2.5 - 2, x * 1.2
  local re, im, count = 0, 0, 0
  while count < 200 and re * re + im * im <= 4 do
    re, im = re * re - im * im + a, 2 * re * im + b
    count = count + 1
  end
  return count
end
