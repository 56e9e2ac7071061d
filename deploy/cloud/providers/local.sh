# shellcheck shell=bash
# A "cloud" of agents on this machine, for a cluster that "sluiced up" runs.
state=${SLUICE_STATE:?the local provider needs a cluster from sluiced up; set PROVIDER in cloud.conf}

# A second agent for a node finds its folder locked, and exits.
start_node() { (umask 022 && setsid --fork sluiced agent --state "$state" --node "$1") </dev/null >>"$state/guests.log" 2>&1; }

stop_node() { sluiced down --state "$state/guests/$1"; }
