function wave(x, k) return k * x - x * x end
function pick(flag, a) if flag then return a end return -a end
function checked(x) assert(x >= 0, "a negative number") return x end
