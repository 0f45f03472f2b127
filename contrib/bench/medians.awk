# Reads lines of "STACK FIGURE VALUE", in rising order of value, for the program that follows it.

{ sample[$1, $2, ++count[$1, $2]] = $3 }

# Zero if it was not measured. A stack that has run with two modules for its collectives counts with
# the shorter time.
function median(stack, figure,    n, tuned, han) {
  n = count[stack, figure]
  if (n || stack ~ /-/) return (sample[stack, figure, int((n + 1) / 2)] + sample[stack, figure, int(n / 2) + 1]) / 2
  tuned = median(stack "-tuned", figure)
  han = median(stack "-han", figure)
  return han && han < tuned ? han : tuned
}

# `sign` is 1 if more is better, and otherwise -1. Zero if neither was measured.
function better_peer(figure, sign,    ob1, ucx) {
  ob1 = median("ob1", figure)
  ucx = median("ucx", figure)
  if (!ob1 || !ucx) return ob1 + ucx
  return sign * ob1 > sign * ucx ? ob1 : ucx
}

# `target` is as "below 1", "at most 0.95" or "at least 10".
function verdict(value, target,    limit, met) {
  limit = target
  sub(/^[a-z ]+/, "", limit)
  limit += 0
  met = target ~ /^below/ ? value < limit : target ~ /^at most/ ? value <= limit : value >= limit
  return "(" target ": " (met ? "met" : "MISSED") ")"
}

function size_name(bytes) {
  return bytes < 1024 ? bytes " B" : bytes < 1048576 ? bytes / 1024 " KiB" : bytes / 1048576 " MiB"
}
