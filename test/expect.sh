# What the tests that are shell functions share. Their script sets `root`, and sources this.
# shellcheck shell=bash disable=SC2154

# shellcheck source=test/tally.sh
source "$root/test/tally.sh"

equal() { # ACTUAL EXPECTED
  [[ $1 == "$2" ]] || { printf 'expected: %s\n  actual: %s\n' "$2" "$1" && return 1; }
}

says() { # STATUS TEXT COMMAND...
  local output status=0
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] ||
    { printf 'expected status %s and: %s\ngot status %s and: %s\n' "$1" "$2" "$status" "$output" && return 1; }
}

need_hosts() { "$root/contrib/lab/hosts" true || exit "$skip_status"; }

# Runs every function whose name starts with test_, and prints the summary.
run_tests() { # LABEL
  local name
  for name in $(compgen -A function test_); do check "$1: ${name#test_}" "$name"; done
  summarize
}
