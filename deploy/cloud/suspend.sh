#!/bin/bash
# A SuspendProgram. See docs/cloud.md.
# shellcheck source=/dev/null
. "${BASH_SOURCE%/*}/common.sh"
each_node stop_node "${1:?usage: suspend.sh HOSTLIST}"
