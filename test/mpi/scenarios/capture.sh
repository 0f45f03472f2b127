# What is on the wire, as judged by code that is not Roceway's. Needs NO_OFFLOAD, so that the
# capture has single frames.
# shellcheck shell=bash disable=SC2154 # See common.sh.

# Prints each frame's opcode, and tshark's complaint if it has one.
decode() { # CAPTURE
  local protocol opaque=()
  # A SEND carries Roceway's own protocol, in which tshark would try to find others.
  for protocol in $(tshark -G heuristic-decodes 2>/dev/null |
    awk '$1 == "infiniband.payload" { print $2 }'); do
    opaque+=(--disable-protocol "$protocol")
  done
  tshark -n -r "$1" "${opaque[@]}" -T fields -E separator=, \
    -e infiniband.bth.opcode -e _ws.malformed
}

expect_roce() { # CAPTURE
  local kind
  local -A opcodes=([SEND]='[0-5]' [READ Request]=12 [READ Response]='1[3-6]' [Acknowledge]=17
    [UD SEND]='10[01]')
  decode "$1" >frames
  ! grep -nvE -m 10 '^[0-9]+,$' frames || fail "tshark does not take these frames for sound RoCE"
  for kind in "${!opcodes[@]}"; do
    grep -qx "${opcodes[$kind]}," frames || fail "the capture has no $kind"
  done
  "$MPI_TEST_BUILD/test/mpi/check_icrc" "$1"
}

captured() {
  local capturing
  needs_roceway
  needs_program tshark tshark
  dumpcap -q -P -B 64 -i e0 -f udp -w wire.pcap &
  capturing=$!
  await "dumpcap to start" test -s wire.pcap
  ROCEWAY_PORTS=4791 cases 1+1 protocols.contiguous_data_is_eager_or_read \
    protocols.scattered_send_buffer_is_pipelined
  sleep 0.5 # The kernel hands frames over in blocks, after a timeout.
  kill -TERM "$capturing"
  wait "$capturing"
  expect_roce wire.pcap
}
