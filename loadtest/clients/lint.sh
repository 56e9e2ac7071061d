#!/usr/bin/env bash
# Runs ruff and mypy on the checks. It installs those two, and none of the clients.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")"
# shellcheck source=loadtest/clients/install.sh
. ./install.sh

from_conda lint python=3.11 ruff=0.16.9 mypy=2.3.0
"$cache/lint/bin/ruff" check --quiet --no-cache .
"$cache/lint/bin/ruff" format --quiet --no-cache --diff .
"$cache/lint/bin/mypy" --no-error-summary --cache-dir "$cache/mypy" .
