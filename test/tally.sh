# Counts passed, failed and skipped tests, for the scripts that source it. They must not use `set -e`.
# shellcheck shell=bash

passed=0 failed=0 skipped=0
readonly skip_status=77

fail() { # NAME
  echo "FAIL  $1"
  failed=$((failed + 1))
}

# Runs one test, which stops at its first failing command. Its output is shown unless it passes.
check() { # NAME COMMAND...
  local output
  output=$(
    set -e
    "${@:2}" 2>&1
  )
  case $? in
    0) echo "ok    $1" && passed=$((passed + 1)) && return ;;
    "$skip_status") echo "skip  $1" && skipped=$((skipped + 1)) ;;
    *) fail "$1" ;;
  esac
  [[ -z $output ]] || echo "      ${output//$'\n'/$'\n'      }"
}

# Runs a command whose last line is a summary, and adds that up. A suite that ends badly without
# owning up to a failure, or that reports no tests, counts as one failure.
suite() { # NAME COMMAND...
  local log status counts=(0 0 0)
  local summary='^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$'
  log=$(mktemp)
  echo "== $1, from ${SECONDS} s"
  "${@:2}" | tee "$log"
  status=${PIPESTATUS[0]}
  if [[ $(tail -n 1 "$log") =~ $summary ]]; then
    counts=("${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" "${BASH_REMATCH[4]:-0}")
  fi
  rm -f "$log"
  if ((counts[1] == 0 && (status != 0 || counts[0] + counts[2] == 0))); then
    fail "$1: ended with status $status after reporting ${counts[0]} passed"
  fi
  passed=$((passed + counts[0])) failed=$((failed + counts[1])) skipped=$((skipped + counts[2]))
}

# Runs a GoogleTest program, and ends with a summary if it got as far as its own.
google_tests() { # COMMAND...
  "$@" --gtest_brief=1 --gtest_color=no | awk '
    { print; fflush() }
    /^\[==========\] [0-9]+ tests? from .* ran/ { total = $2 }
    /^\[  PASSED  \] [0-9]+ test/ { passed = $4 }
    /^\[  SKIPPED \] [0-9]+ test/ { skipped = $4 }
    END {
      if (total) printf "%d passed, %d failed, %d skipped\n", passed, total - passed - skipped, skipped
    }'
}

# Prints the summary, and fails if any test did.
summarize() {
  local rest=
  ((skipped == 0)) || rest=", $skipped skipped"
  echo "$passed passed, $failed failed$rest"
  ((failed == 0))
}
