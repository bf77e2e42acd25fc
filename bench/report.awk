# Turns bench/run's output into Markdown, and writes "title|peer|workload|speed-up|end to end" lines to `points`.
function milliseconds(time) { return time == "-" ? "" : time >= 100 ? sprintf("%.0f", time) : sprintf("%.3g", time) }
function ratio(text,   value) {
  if (text == "") return ""
  value = text + 0
  text = sprintf(value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : "%.2f", value)
  return value < 0.95 ? "**" text "**" : text
}

# A later output may come from another machine.
/^(Processor|GPU|Compilers): / && hardware[$1] != $0 {
  hardware[$1] = $0
  print parts ? "| *From here on.* " $0 " | | | | | | |" : "- " $0
}

/^== / {
  if (!parts++) {
    print "\n| Workload | Kernel: ferry | peer | speed-up | End to end: ferry | peer | speed-up |"
    print "|---|--:|--:|--:|--:|--:|--:|"
  }
  split(substr($0, 4), heading, / \| /)
  printf "| ***%s, against %s*** | | | | | | |\n", heading[1], heading[2]
  in_part = 1
  getline
  is_whole = $1 == "end"  # the part has no kernel times
  next
}

in_part && /^  [^ ]/ && $4 ~ /x$/ {
  kernel = milliseconds($2) " | " milliseconds($3) " | " ratio($4)
  whole = NF > 4 ? milliseconds($5) " | " milliseconds($6) " | " ratio($7) : " | | "
  name = $1 == "geometric-mean" ? "*geometric mean*" : $1
  print "| " name " | " (is_whole ? whole " | " kernel : kernel " | " whole) " |"
  if ($1 != "geometric-mean") print heading[1] "|" heading[2] "|" $1 "|" $4 + 0 "|" (NF > 4 ? $7 + 0 : "") >points
  next
}

!/^WRONG/ { in_part = 0 }

END { exit !parts }
