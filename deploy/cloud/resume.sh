#!/bin/bash
# A ResumeProgram. See docs/cloud.md.
# shellcheck source=/dev/null
. "${BASH_SOURCE%/*}/common.sh"
each_node start_node "${1:?usage: resume.sh HOSTLIST}"
