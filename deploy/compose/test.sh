#!/usr/bin/env bash
# Runs the Compose deployment for real, with no registry, and checks that jobs outlive the scheduler.
# It starts a Docker engine of its own, with no network, and removes it afterwards. That needs root.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")"

readonly patience_seconds=300
readonly jobs_per_round=8

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

((EUID == 0)) || fail "starting a Docker engine needs root"
for tool in docker dockerd go ip unshare; do
	command -v "$tool" >/dev/null || fail "$tool is not installed"
done
if docker compose version &>/dev/null; then
	readonly program=(docker compose)
elif command -v docker-compose >/dev/null; then
	readonly program=(docker-compose)
else
	fail "Docker Compose is not installed"
fi

scratch=$(mktemp -d)
# An old engine has no buildx, and the local image needs none.
export DOCKER_HOST=unix://$scratch/docker.sock DOCKER_BUILDKIT=0 COMPOSE_PROGRESS=quiet
unset DOCKER_CONTEXT

compose() { "${program[@]}" -f compose.yaml -f compose.local.yaml "$@"; }
as() { compose exec -T --user "$1" --workdir "/home/$1" login "${@:2}"; }
step() { echo "== $* (${SECONDS}s)"; }

# await WHAT COMMAND...
await() {
	local deadline=$((SECONDS + patience_seconds))
	until "${@:2}" &>/dev/null; do
		((SECONDS < deadline)) || fail "gave up waiting for $1"
		sleep 0.5
	done
}

# expect WHAT WANTED GOT
expect() { [[ $3 == "$2" ]] || fail "$1: wanted"$'\n'"$2"$'\n'"and got"$'\n'"$3"; }

start_engine() {
	echo '{}' >"$scratch/daemon.json"
	# A relative parent keeps the containers beneath this script's own cgroup, and within its limits.
	unshare --net --mount sh -c 'ip link set lo up && exec dockerd "$@"' dockerd \
		--config-file "$scratch/daemon.json" --iptables=false --ip-masq=false --host "$DOCKER_HOST" \
		--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent sluice-compose \
		--data-root "$scratch/data" --exec-root "$scratch/run" --pidfile "$scratch/pid" &>"$scratch/engine.log" &
	engine=$!
	trap finish EXIT
	await "the Docker engine" docker info
}

finish() {
	local status=$?
	set +e
	if ((status)); then
		tail -n 10 "$scratch/engine.log"
		compose ps --all
		compose logs --tail 15
	fi
	step "take it down"
	compose down --volumes --timeout 20
	kill "$engine"
	wait "$engine"
	rm -rf "$scratch"
	((status)) || echo PASS
}

# Each job leaves a mark in the shared home folder, and runs until its round's gate opens.
submit_round() {
	as alice bash -s "$1" "$jobs_per_round" <<-'END'
		for _ in $(seq "$2"); do
			sbatch --parsable --cpus-per-task=2 --output=/dev/null \
				--wrap "echo \$SLURM_JOB_ID \$SLURMD_NODENAME \$(whoami) >>marks; until [ -e gate-$1 ]; do sleep 0.2; done" || exit
		done
	END
}

running() { [[ $(as alice squeue --noheader --states=RUNNING | wc -l) == "$1" ]]; }
drained() { local queue && queue=$(as alice squeue --noheader) && [[ ! $queue ]]; }

# lose CONTAINER ROUND: kills it while four jobs run and four wait. All must finish while it is dead.
lose() {
	step "kill $(docker inspect --format '{{.Name}}' "$1") under load"
	submit_round "$2" >>"$scratch/acknowledged"
	await "the nodes to fill" running 4
	docker kill "$1" >/dev/null
	as alice touch "gate-$2"
	await "the jobs to finish" drained
	docker start "$1" >/dev/null
	await "the container to be healthy again" healthy "$1"
}

healthy() { [[ $(docker inspect --format '{{.State.Health.Status}}' "$1") == healthy ]]; }
both_nodes_idle() { [[ $(as alice sinfo --noheader --format '%D %t') == "2 idle" ]]; }

step "check the default deployment's file"
"${program[@]}" -f compose.yaml config --quiet

step "build"
start_engine
./base-image.sh >/dev/null
compose build >/dev/null

step "bring it up"
compose up --wait --wait-timeout "$patience_seconds"
await "both nodes" both_nodes_idle

# Whichever of the two is active, it is killed in one of these rounds.
round=0
for scheduler in $(compose ps --quiet scheduling); do lose "$scheduler" $((++round)); done
expect "schedulers killed" 2 "$round"

step "rotate the signing key"
compose run --rm -T --entrypoint sluiced setup rotate --from /keys >/dev/null
compose run --rm -T setup reissue
compose run --rm -T --entrypoint sluiced setup rotate --from /keys --retire >/dev/null
compose run --rm -T setup
lose "$(compose ps --quiet bus1)" $((++round))

step "check the results"
acknowledged=$(sort -n "$scratch/acknowledged")
expect "jobs acknowledged" $((round * jobs_per_round)) "$(wc -l <<<"$acknowledged")"
marks=$(as alice sort -n marks)
expect "jobs that ran, once each" "$acknowledged" "$(cut -d ' ' -f 1 <<<"$marks")"
expect "where and as whom they ran" $'n1 alice\nn2 alice' "$(cut -d ' ' -f 2- <<<"$marks" | sort -u)"
expect "accounting" "${marks//alice/COMPLETED}" \
	"$(as alice sacct --allocations --noheader --parsable2 --delimiter ' ' --format JobID,NodeList,State | sort -n)"
as bob sbatch --wait --quiet --output inner --wrap 'squeue --me --noheader --format %u'
expect "a job's own use of the commands" bob "$(as bob cat inner)"
compose exec -T login sluice audit verify
