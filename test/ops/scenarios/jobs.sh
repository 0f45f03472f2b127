# Running jobs, as roceway stat, Prometheus and a stranger see them.
# shellcheck shell=bash disable=SC2154 # See ../scenario.

readonly prometheus=$MPI_TEST_BUILD/prometheus/usr/bin

# The test hosts share a kernel, as containers do.
stat_shows() { # FILTER
  "$roceway" stat --containers --json --interval 50ms >shown
  jq -e "$1" shown >/dev/null
}

hanging_job() {
  start_job 2+2 "$programs/job" hang
  await_cue running
  await "all ranks to wait" stat_shows '[.jobs[].ranks[] | select(.waiting_seconds > 0)] | length == 4'
  expect_json shown '[.jobs[].ranks[]] | sort_by(.rank)[:3] | map(.waits[] | [.kind, .peer, .peer_host, .tag])' \
    '[["receive",1,"h2",42],["send",0,"h1",7],["probe",null,null,9]]'
  local ranks
  mapfile -t ranks < <(jq '[.jobs[].ranks[]] | sort_by(.rank)[].pid' shown)
  kill -STOP "${ranks[3]}"
  await "a rank to stop" stat_shows 'any(.jobs[].ranks[]; .stopped)'
  on h2 "$roceway" stat --interval 10ms >view
  expect_text view '^1 job on h2' ': job of .* on h2, 2 of 4 ranks' 'rank 3 is stopped' \
    'rank 1 has waited [0-9]+ s to send to rank 0 on h1, tag 7, MPI_COMM_WORLD, 200000 bytes' \
    'rank 3 has waited [0-9]+ s to receive from rank [0-9] on h[12], in MPI_Barrier, MPI_COMM_WORLD'
  # The live view, which ends when it has been seen.
  mkfifo keys
  script -qefc "$roceway stat --interval 50ms" screen <keys >/dev/null &
  { await "the view" grep -qs 'to receive from rank 1 on h2, tag 42' screen && printf q; } >keys
  wait $!
  expect_text screen $'\033\\[\\?1049l'

  kill -KILL "${ranks[@]}"
  finish_job
  await "the job to go" stat_shows '.jobs == []'
  [[ -z $(find /dev/shm /run/netns/tmp -iname '*roceway*') ]] || fail "the job has left a file behind"
}

other_user() {
  local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
  "${nobody[@]}" true || skip "there is no second user here"
  mount -t tmpfs none /mnt # The build may lie where other users cannot go.
  cp "$roceway" /mnt/
  start_traffic 1+1
  await "traffic" stat_shows '.jobs | length == 2 and all(.per_second.bytes_sent > 0 and .per_second.sends_network > 0)'
  "${nobody[@]}" /mnt/roceway stat --containers --json --interval 10ms >theirs
  expect_json theirs '[.jobs, .refused]' '[[],[]]'
  local segment
  segment=$(find "/proc/$(jq '.jobs[0].ranks[0].pid' shown)/fd" -lname '*roceway-statistics*')
  head -c 7 "$segment" | grep -qx ROCEWAY
  ! "${nobody[@]}" head -c 7 "$segment" || fail "another user has read the statistics"
  finish_traffic
}

summary() {
  touch stop
  ROCEWAY_SUMMARY=on start_traffic 2+2
  finish_traffic
  # Each rank reads one large message, and the lowest of equals is named.
  expect_text output '^roceway: summary of 4 ranks' '^  sends_read +4 +1 +[0-3]$'
  # Ranks that differ in the setting do not wait for each other.
  # shellcheck disable=SC2016 # The inner shell expands them.
  start_job 1+1 sh -c 'ROCEWAY_SUMMARY=$((1 - OMPI_COMM_WORLD_RANK)) exec "$0" traffic' "$programs/job"
  expect_success
  expect_text output '^roceway: summary of 1 of 2 ranks'
}

needs_prometheus() {
  [[ -x $prometheus/promtool ]] || skip "Debian's package prometheus could not be fetched"
}

prometheus_rules() {
  needs_prometheus
  "$prometheus/promtool" check config "$contrib/prometheus/prometheus.yml"
  "$prometheus/promtool" test rules "$contrib/prometheus/alerts_test.yml"
}

has_data() { # QUERY
  curl -fsG --noproxy '*' 127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" >answer &&
    jq -e '.data.result | length > 0 and all(.value[1] != "NaN")' answer >/dev/null
}

prometheus_scrapes() {
  needs_prometheus
  local query name
  sed 's/15s/250ms/; /^rule_files/d' "$contrib/prometheus/prometheus.yml" >prometheus.yml
  "$prometheus/prometheus" --config.file prometheus.yml --storage.tsdb.path data \
    --web.listen-address 127.0.0.1:9090 --log.level warn &
  "$roceway" stat --containers --listen &
  local exporter=$!
  ln -s "$programs/job" "$odd_name"
  start_job 1+1 "./$odd_name" traffic
  await_cue running

  await "the exporter" curl -fs --noproxy '*' -o scraped 127.0.0.1:9791/metrics
  "$prometheus/promtool" check metrics <scraped
  "$roceway" stat --prometheus | "$prometheus/promtool" check metrics
  [[ $(ss -Hltn 'sport = 9791' | awk '{ print $4 }') == 127.0.0.1:9791 ]] || fail "it is not on loopback alone"
  ! "$roceway" stat --listen 2>message || fail "two exporters share a port"
  expect_text message 'cannot listen at 127.0.0.1:9791: Address already in use'

  await "traffic in Prometheus" has_data 'rate(roceway_bytes_sent_total[1m]) > 0'
  [[ $(jq -r '.data.result[0].metric.program' answer) == "$odd_name" ]] || fail "a program's name has changed"
  jq -r '.panels[].targets[].expr | gsub("\\$__rate_interval"; "1m") | gsub("\\$(instance|mpi_job)"; ".*")' \
    "$contrib/grafana/roceway.json" >queries
  # The metrics of the dashboard's variables and of the alerts exist too.
  cat "$contrib/grafana/roceway.json" "$contrib/prometheus/alerts.yml" | grep -oE 'roceway_[a-z_]+' | sort -u >names
  while read -r name; do expect_text scraped "^${name}[ {]"; done <names
  while read -r query; do await "data for $query" has_data "$query"; done <queries
  echo "$(wc -l <queries) queries have data"
  finish_traffic
  kill "$exporter"
  wait "$exporter"
}

# h3 is in no job. The bridge forgets every address at once, and so shows it all packets.
strangers() {
  nsenter --target 1 --net ip link set b0 type bridge ageing_time 0
  on h3 "$programs/stranger" e0 10.77.0.3 3000 >stranger &
  local stranger=$! other
  await "the stranger" grep -q listening stranger
  mkdir other
  (cd other && export ROCEWAY_PORTS=25000-25099 && start_traffic 1+1 &&
    await_cue ../stop && finish_traffic && expect_messages 0) &
  other=$!
  ROCEWAY_PORTS=24800-24899 start_traffic 1+1
  wait "$stranger"
  # Each of the four ranks has dropped both what is no packet, and well-formed ones of a stranger.
  await "the drops" stat_shows '[.jobs[].counters | select(.dropped_malformed > 0 and .dropped_stray > 0)] | length == 4'
  jq -c '[.jobs[].counters | with_entries(select(.key | startswith("dropped_")))]' shown
  finish_traffic
  expect_messages 0
  wait "$other"
}
