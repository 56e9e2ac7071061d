package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/internal/textfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// wholeGPU is in the trace's thousandths, and each of them is a shard.
const wholeGPU = 1000

type task struct {
	request  *placement.Request
	gpuMilli int
}

// eachRow passes on some columns of a CSV file of numbers.
func eachRow(path string, columns []string, visit func(values []int) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	var header []string
	err = textfile.EachLine(file, func(_ int, line string) error {
		fields, values := strings.Split(line, ","), make([]int, len(columns))
		if header == nil {
			header = fields
			return nil
		}
		for i, column := range columns {
			at := slices.Index(header, column)
			if at < 0 || at >= len(fields) {
				return fmt.Errorf("it has no %s", column)
			}
			var err error
			if values[i], err = strconv.Atoi(fields[at]); err != nil {
				return err
			}
		}
		return visit(values)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readSite(path string) (*placement.Site, error) {
	var conf strings.Builder
	conf.WriteString("SelectTypeParameters=CR_CPU_Memory GresTypes=gpu,shard\n")
	count := 0
	err := eachRow(path, []string{"cpu_milli", "memory_mib", "gpu"}, func(v []int) error {
		count++
		if fmt.Fprintf(&conf, "NodeName=n%05d CPUs=%d RealMemory=%d", count, v[0]/1000, v[1]); v[2] > 0 {
			fmt.Fprintf(&conf, " Gres=gpu:%d,shard:%d", v[2], v[2]*wholeGPU)
		}
		conf.WriteByte('\n')
		return nil
	})
	if err != nil {
		return nil, err
	}
	config, err := slurmconf.Parse(conf.String() + "PartitionName=main Nodes=ALL Default=YES\n")
	if err != nil {
		return nil, err
	}
	return placement.NewSite(config), nil
}

// readTasks rounds CPUs up to whole ones.
func readTasks(path string, site *placement.Site) (tasks []task, err error) {
	rules := &jobspec.Rules{Site: site, Book: policy.NewBook()}
	err = eachRow(path, []string{"cpu_milli", "memory_mib", "num_gpu", "gpu_milli"}, func(v []int) error {
		job, milli := api.JobRequest{Script: "#!/bin/sh\n", CPUsPerTask: max((v[0]+999)/1000, 1), Mem: api.Value(strconv.Itoa(max(v[1], 1)))}, v[2]*v[3]
		if milli >= wholeGPU {
			job.Gres = fmt.Sprint("gpu:", v[2])
		} else if milli > 0 {
			job.Gres = fmt.Sprint("shard:", milli)
		}
		valid, refusal := jobspec.Validate(&job, jobspec.Who{Owner: api.Owner{User: api.RootUser}}, rules, time.Now())
		if refusal != nil {
			return refusal
		}
		request, err := site.Default().Request(&valid.Spec.Resources)
		tasks = append(tasks, task{request, milli})
		return err
	})
	if err == nil && !slices.ContainsFunc(tasks, func(t task) bool { return t.gpuMilli > 0 }) {
		err = errors.New("no task asks for a GPU")
	}
	return tasks, err
}
