package seff

import (
	"fmt"
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// headroom is what advice adds to what a job used, and it is given only where that is below wasteful of what the job had.
	headroom = 1.25
	wasteful = 0.5
	// A job shorter than tellingSeconds is mostly its own start, and a GPU below unused did nothing.
	tellingSeconds = 60
	unused         = 0.02
)

// advice says what to ask for next time. A job that failed says little about one that would not.
func (u *usage) advice() []string {
	job := u.job
	switch {
	case job.State == api.OutOfMemory:
		return []string{fmt.Sprintf("It ran out of memory. Ask for more, such as --mem=%dM.", 2*job.Mem/int64(job.Nodes))}
	case job.State == api.Timeout:
		return slices.DeleteFunc([]string{
			fmt.Sprintf("It ran out of time. Ask for more, such as --time=%s.", timespec.Long(2*60*int64(job.Spec.TimeLimit))), u.gpuAdvice(),
		}, isEmpty)
	case job.State != api.Completed || u.seconds < tellingSeconds:
		return nil
	}
	return slices.DeleteFunc([]string{u.cpuAdvice(), u.memoryAdvice(), u.timeAdvice(), u.gpuAdvice()}, isEmpty)
}

func isEmpty(text string) bool { return text == "" }

func (u *usage) cpuAdvice() string {
	busy := u.cpuSeconds() / float64(u.seconds)
	if enough := max(int(math.Ceil(busy*headroom)), u.job.Nodes); float64(enough) <= wasteful*float64(u.job.CPUs) {
		return fmt.Sprintf("It kept %.1f of its %d CPUs busy. %d would do.", busy, u.job.CPUs, enough)
	}
	return ""
}

func (u *usage) memoryAdvice() string {
	const grainMiB = 100
	enough := int64(math.Ceil(float64(u.nodeMemBytes)*headroom/(grainMiB<<20))) * grainMiB
	if enough > 0 && float64(enough) <= wasteful*float64(u.job.Mem)/float64(u.job.Nodes) {
		return fmt.Sprintf("It needed %s on a node. --mem=%dM would do.", size(u.nodeMemBytes), enough)
	}
	return ""
}

func (u *usage) timeAdvice() string {
	if minutes := math.Ceil(float64(u.seconds) * headroom / 60); minutes <= wasteful*float64(u.job.Spec.TimeLimit) {
		return fmt.Sprintf("--time=%s would do, and lets backfill start it sooner.", timespec.Long(60*int64(minutes)))
	}
	return ""
}

func (u *usage) gpuAdvice() string {
	share, known := u.Metered.GPUUtilisation()
	enough := int64(math.Ceil(share * float64(u.gpus) * headroom))
	switch {
	case !known || share >= wasteful:
		return ""
	case share < unused:
		return "Its GPUs did nothing. Check that the program finds them, or ask for none."
	case enough < u.gpus:
		return fmt.Sprintf("Its %d GPUs were %.0f%% busy. --gpus=%d would do.", u.gpus, 100*share, enough)
	}
	return fmt.Sprintf("Its GPU was %.0f%% busy. Feed it faster, or ask for a part of one.", 100*share)
}
