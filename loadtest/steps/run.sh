#!/usr/bin/env bash
# Times job steps with the commands on PATH, which may be Sluice's or Slurm's, on an idle cluster.
#
#   run.sh [steps] [output]     default: both. Prints one "name value unit" line for each figure.
#
# STEPS (200) sizes `steps`, and MEGABYTES (1000) sizes `output`, which needs GNU time.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

now() { echo "${EPOCHREALTIME/./}"; }

# One job of eight CPUs runs its steps in turn, and another asks for all of them at once.
steps() {
	time_job steps_in_turn 'srun --ntasks=1 true'
	time_job steps_at_once 'srun --ntasks=1 --exact --quiet true &'
}

# The job times itself, so that its own start does not count.
time_job() {
	cat >job.sh <<-END
		#!/usr/bin/env bash
		set -e
		start=\${EPOCHREALTIME/./}
		for ((i = 0; i < ${STEPS:-200}; i++)); do
			$2
		done
		wait
		echo \$(((\${EPOCHREALTIME/./} - start) / 1000))
	END
	if ! sbatch --quiet --wait --ntasks=8 --output=job.out job.sh || (($(wc -l <job.out) != 1)); then
		cat job.out >&2
		return 1
	fi
	echo "$1 $(cat job.out) ms"
}

# One task prints a file of random lines again and again. A file's size is no multiple of any
# buffer's, so a piece that is lost, repeated or out of place changes the checksum.
output() {
	local megabytes=${MEGABYTES:-1000} files=() start elapsed
	head -c 750000 /dev/urandom | base64 >lines
	truncate -s 1000000 lines
	while ((${#files[@]} < megabytes)); do files+=(lines); done

	start=$(now)
	env time -o peak -f %M srun cat "${files[@]}" </dev/null | cksum >got
	elapsed=$(($(now) - start))
	if ! cat "${files[@]}" | cksum | cmp -s - got; then
		echo "the output arrived damaged" >&2
		return 1
	fi
	echo "output_rate $((megabytes * 1000000 / elapsed)) MB/s"
	echo "output_client_peak $(($(cat peak) * 1024 / 1000000)) MB"
}

(($#)) || set -- steps output
for measure; do
	case $measure in
	steps) steps ;;
	output) output ;;
	*)
		echo "usage: $0 [steps] [output]" >&2
		exit 2
		;;
	esac
done
