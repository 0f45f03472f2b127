# Turns docs/settings.md or docs/counters.md into a man page. `topic` says which.

function escaped(text) {
  gsub(/\\\|/, "|", text)
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  while (sub(/`/, "\\fB", text)) sub(/`/, "\\fR", text)
  while (match(text, /\]\([^)]*\)/)) {
    sub(/\]\([^)]*\)/, "", text)
    sub(/\[/, "", text)
  }
  return "\\&" text
}

BEGIN {
  print ".TH ROCEWAY\\-" toupper(topic) " 7 2026-12-25 Roceway"
  print ".SH NAME\nroceway\\-" topic " \\- the " topic " of Roceway"
  print ".SH DESCRIPTION"
}

/^# |^<!--|^\|-/ { next }
/^## / { print ".SS " escaped(substr($0, 4)); next }
/^$/ { columns = 0; paragraph = seen; next }

/^\| / {
  count = split(substr($0, 3, length($0) - 4), cells, / \| /)
  if (!columns) {
    columns = count
    for (i = 1; i <= count; i++) titles[i] = cells[i]
    next
  }
  print ".TP\n" escaped(cells[1])
  for (i = 2; i <= count; i++) print (i > 2 ? ".br\n" : "") titles[i] ": " escaped(cells[i])
  next
}

{
  if (paragraph) print ".PP"
  paragraph = 0
  seen = 1
  print escaped($0)
}

END { print ".SH SEE ALSO\n.BR roceway (1)" }
