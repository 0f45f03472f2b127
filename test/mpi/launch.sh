# Starts each test on test hosts of its own, under a time limit, and reports it.
# shellcheck shell=bash disable=SC2154 # Its user sets scenario, pattern, list and verbose.

readonly skip_status=77
passed=0 failed=0 skipped=0
# By process ID, for the tests that have not been reported yet.
declare -A names=() folders=() limits=()
aside=()

begin_run() {
  scratch=$(mktemp -d) || exit
  trap 'clean_up' EXIT
  trap 'exit 130' INT TERM
}

clean_up() {
  ((${#names[@]} == 0)) || kill "${!names[@]}" 2>/dev/null
  wait
  rm -rf "$scratch"
}

# Returns 1 if the test is not one of those asked for.
start() { # NAME SECONDS [VARIABLE=VALUE]... SCENARIO [ARGUMENT]...
  local name=$1 limit=$2 variables=() folder
  shift 2
  [[ $name =~ $pattern ]] || return 1
  if [[ -n $list ]]; then
    echo "$name"
    return 1
  fi
  while [[ $1 == *=* ]]; do
    variables+=("$1")
    shift
  done
  folder=$(mktemp -d -p "$scratch") || exit
  touch "$folder/started"
  timeout -k 2 "$limit" env -C "$folder" "${variables[@]}" "${scenario[@]}" "$@" \
    </dev/null >"$folder/log" 2>&1 &
  names[$!]=$name folders[$!]=$folder limits[$!]=$limit
}

report() { # PROCESS_ID
  local name=${names[$1]} folder=${folders[$1]} status=0 seconds
  wait "$1" 2>/dev/null || status=$?
  unset "names[$1]"
  seconds=$(($(stat -c %Y "$folder/log") - $(stat -c %Y "$folder/started")))
  case $status in
    0)
      ((++passed))
      echo "ok      $name (${seconds} s)"
      [[ -z $verbose ]] || sed 's/^/    /' "$folder/log"
      ;;
    "$skip_status")
      ((++skipped))
      echo "skipped $name: $(tail -n 1 "$folder/log")"
      ;;
    *)
      ((++failed))
      if ((status == 124 || status == 137)); then
        echo "FAILED  $name: still running after ${limits[$1]} s"
      else
        echo "FAILED  $name: status $status"
      fi
      tail -n 200 "$folder/log" | sed 's/^/    /'
      ;;
  esac
}

# The variables reach the script that makes the hosts, and through it the scenario and its ranks.
check() { # As start.
  if start "$@"; then report $!; fi
}

# For a test that mostly sleeps: it runs beside those that follow, and is reported at the end.
check_aside() { # As start.
  if start "$@"; then
    aside+=($!)
    sleep 0.3 # Jobs are busy while they start.
  fi
}

end_run() {
  local id
  [[ -z $list ]] || return 0
  for id in "${aside[@]}"; do report "$id"; done
  echo "$passed passed, $failed failed, $skipped skipped"
  ((failed == 0 && passed + skipped > 0))
}
