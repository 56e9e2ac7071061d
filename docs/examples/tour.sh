#!/bin/sh
# A small pipeline: an array counts the primes in four ranges, and a second job adds up the counts.
# Run it with:  go run ./tools/sluiced up -- docs/examples/tour.sh
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

say() { printf '\n# %s\n' "$*"; }
run() {
	printf '$ %s\n' "$*" >&2
	"$@"
}

cat >count.sh <<'SCRIPT'
#!/bin/sh
#SBATCH --job-name=count
#SBATCH --array=0-3%2
#SBATCH --time=5
#SBATCH --output=count-%a.txt
first=$((SLURM_ARRAY_TASK_ID * 250000 + 1))
seq "$first" $((first + 249999)) | factor | awk 'NF == 2 { primes++ } END { print primes }'
SCRIPT

cat >total.sh <<'SCRIPT'
#!/bin/sh
#SBATCH --job-name=total
#SBATCH --time=5
#SBATCH --output=total.txt
awk '{ sum += $1 } END { print "There are", sum, "primes below a million." }' count-*.txt
SCRIPT

say "The cluster:"
run sinfo

say "Submit an array of four tasks, two at a time. It is held, so that we can see it wait."
count=$(run sbatch --parsable --hold count.sh)
echo "$count"

say "Submit a job that needs all four to succeed."
total=$(run sbatch --parsable --dependency="afterok:$count" --kill-on-invalid-dep=yes total.sh)
echo "$total"

say "Both wait, and the queue says why."
run squeue --jobs "$count,$total"

say "Release the array, and wait for the pipeline to finish."
run scontrol release "$count"
while [ -n "$(squeue --noheader --jobs "$total")" ]; do sleep 0.2; done
run cat total.txt

say "The history, from ClickHouse:"
run sacct --jobs "$count,$total" --format=JobID,JobName,State,ExitCode,Elapsed,TotalCPU,MaxRSS ||
	say "The jobs ran all the same: only sacct needs ClickHouse."
