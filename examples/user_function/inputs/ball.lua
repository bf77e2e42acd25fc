local ball = { drag = 0.02, gravity = 9.81 }
local STEP = 0.001

function distance(speed, angle)
  local x, y = 0, 0
  local across, up = speed * math.cos(math.rad(angle)), speed * math.sin(math.rad(angle))
  repeat
    local slowing = 1 - STEP * ball.drag * math.sqrt(across ^ 2 + up ^ 2)
    across, up = across * slowing, up * slowing - STEP * ball.gravity
    x, y = x + STEP * across, y + STEP * up
  until y < 0
  return x - y * across / up
end
