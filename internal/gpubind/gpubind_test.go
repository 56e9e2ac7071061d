package gpubind_test

import (
	"fmt"
	"testing"

	"github.com/sluice-hpc/sluice/internal/gpubind"
)

func TestThreeTasksOnFourGPUs(t *testing.T) {
	for text, want := range map[string]string{
		"none":             "[[0 1 2 3] [0 1 2 3] [0 1 2 3]]",
		"closest":          "[[0 1] [2 3] [0 1 2 3]]", // Nothing is near the third task.
		"verbose,single:2": "[[0] [0] [1]]",
		"per_task:2":       "[[0 1] [2 3] [0 1]]",
		"map_gpu:3*2,0x1":  "[[3] [3] [1]]",
		"mask_gpu:0x5,a":   "[[0 2] [1 3] [0 2]]",
	} {
		binding, err := gpubind.Parse(text)
		got := make([][]int, 3)
		for task := 0; task < len(got) && err == nil; task++ {
			got[task], err = binding.Choose(task, 4, func(gpu int) bool { return gpu/2 == task })
		}
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, text := range []string{"near", "single", "single:0", "per_task:-1", "map_gpu:", "map_gpu:64", "mask_gpu:0", "map_gpu:0*0", "map_gpu:0*4097"} {
		if binding, err := gpubind.Parse(text); err == nil {
			t.Errorf("%s is read as %+v", text, binding)
		}
	}
}
