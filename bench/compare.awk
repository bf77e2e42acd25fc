# Reads ferry's file and then a peer's, each with lines of "name seconds checksum [end-to-end-seconds]", and prints
# a row for each of the peer's names. Of several lines with one name the best times count. "name:variant" is
# another form of the peer, which is left out of the mean. With `only_whole`, the seconds are end to end.
function keep_best(times, key, seconds) { if (!(key in times) || seconds < times[key]) times[key] = seconds + 0 }
function cells(mine, other) { return sprintf("  %10.4f  %10.4f  %7.2fx", 1e3 * mine, 1e3 * other, other / mine) }

function agree(name, a, b,   allowed) {
  # Fusing a multiplication and an addition can change an escape count.
  allowed = name ~ /^mandelbrot/ && tolerance < 1e-4 ? 1e-4 : tolerance
  return a ~ /^-?[0-9]/ && b ~ /^-?[0-9]/ && (a - b) ^ 2 <= (allowed * b) ^ 2  # the patterns refuse nan
}

FILENAME == ARGV[1] {
  keep_best(ours, $1, $2)
  if (NF > 3) keep_best(ours_whole, $1, $4)
  if ($1 in answer && !agree($1, answer[$1], $3)) {
    printf "WRONG: %s: ferry gives both %s and %s\n", $1, answer[$1], $3
    wrong = 1
  }
  answer[$1] = $3
  next
}

{
  split($1, parts, ":")
  if (!agree($1, answer[parts[1]], $3)) {
    printf "WRONG: %s: ferry gives %s, but %s gives %s\n", $1, answer[parts[1]], peer, $3
    wrong = 1
    next
  }
  if (!($1 in theirs)) order[++rows] = $1
  workload[$1] = parts[1]
  keep_best(theirs, $1, $2)
  if (NF > 3) keep_best(theirs_whole, $1, $4)
  if (NF > 3 && parts[1] in ours_whole) has_whole = 1
}

END {
  printf "\n== %s | %s\n%-22s  %10s  %10s  %8s", title, peer, "", only_whole ? "end to end" : "ferry, ms", "peer, ms", "speed-up"
  print has_whole ? sprintf("  %10s  %10s  %8s", "end to end", "peer", "speed-up") : ""
  for (row = 1; row <= rows; row++) {
    name = order[row]; mine = workload[name]
    printf "  %-20s%s%s\n", name, cells(ours[mine], theirs[name]),
      name in theirs_whole && mine in ours_whole ? cells(ours_whole[mine], theirs_whole[name]) : ""
    if (name == mine) { logs += log(theirs[name] / ours[mine]); counted++ }
  }
  if (counted > 3) printf "  %-20s  %10s  %10s  %7.2fx\n", "geometric-mean", "-", "-", exp(logs / counted)
  exit wrong || !rows
}
