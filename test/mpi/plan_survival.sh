# The tests of scenarios/survival.sh, in the form of plan.sh.
# shellcheck shell=bash disable=SC2154 # See plan.sh.

plan_survival() {
  local reset='with tcp reset'
  check survival/no-descriptors-while-waiting 60 \
    cases 2 shortage.of_descriptors_while_waiting_for_a_late_peer
  check survival/no-descriptors-at-first-contact 60 \
    cases 2 --zero=sends_network shortage.of_descriptors_at_first_contact
  check survival/no-descriptors-between-hosts 60 MTU=1500 ROCEWAY_SOCKET_BUFFER=212992 \
    cases 1+1 shortage.of_descriptors_at_first_contact
  check survival/equal-bridges 60 MTU=1500 cases_with_equal_bridges 1+1 --light modes
  check survival/tcp-rejected 60 paused_behind_a_firewall "$reset"
  check survival/full-accept-queue 60 "$impatient" stopped_with_a_full_accept_queue 5
  check failure/killed-behind-a-firewall 90 RAILS=2 killed_behind_a_firewall "$reset"
  check failure/killed-on-our-host 60 killed_on_our_host
}
