// Package structured gives commands their --json and --yaml.
package structured

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/document"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Options is what was asked for. The zero value is the command's usual output.
type Options struct {
	// Version is 0 unless structured output is wanted.
	Version slurmdata.Version
	format  document.Format
}

// Wanted reports whether either option was given.
func (o *Options) Wanted() bool { return o.Version != 0 }

// Table has both options.
func (o *Options) Table(env *cli.Env) getopt.Table {
	option := func(name string, format document.Format) getopt.Option {
		return getopt.Option{
			Long: name, Arg: "version", Optional: true, Help: "print " + strings.ToUpper(name) + ` as the REST API does, by default v0.0.42; "list" names the versions`,
			Set: func(value string) error { o.format = format; return o.setVersion(env, value) },
		}
	}
	return getopt.Table{option("json", document.IndentedJSON), option("yaml", document.YAML)}
}

func (o *Options) setVersion(env *cli.Env, value string) error {
	var names []string
	for _, v := range slurmdata.Versions() {
		names = append(names, v.String())
	}
	switch value = strings.TrimPrefix(value, "data_parser/"); value {
	case "list":
		fmt.Fprintln(env.Stdout, strings.Join(names, "\n"))
		return cli.Exit(0)
	case "":
		value = slurmdata.V42.String()
	case "latest":
		value = names[len(names)-1]
	}
	version, known := slurmdata.ParseVersion(value)
	if o.Version = version; !known {
		return fmt.Errorf("there is no version %.40q of the structured output; there are %s", value, strings.Join(names, ", "))
	}
	return nil
}

// Print writes a whole document.
func (o *Options) Print(env *cli.Env, cluster string, values ...slurmdata.Value) error {
	return o.print(env, &slurmdata.Answer{Meta: slurmdata.Meta{Cluster: cluster}, Values: values})
}

// PrintAccounting is Print for what the REST API has under /slurmdb.
func (o *Options) PrintAccounting(env *cli.Env, cluster string, values ...slurmdata.Value) error {
	return o.print(env, &slurmdata.Answer{Meta: slurmdata.Meta{Cluster: cluster, Database: true}, Values: values})
}

func (o *Options) print(env *cli.Env, answer *slurmdata.Answer) error {
	answer.Version, answer.Command = o.Version, append([]string{env.Name}, env.Args...)
	return answer.Write(env.Stdout, o.format)
}

// PrintJobs writes live jobs as of a moment.
func (o *Options) PrintJobs(ctx context.Context, env *cli.Env, conn *client.Client, jobs iter.Seq[*api.Job], now int64) error {
	cluster, err := conn.Cluster(ctx, api.ClusterRequest{})
	if err != nil {
		return err
	}
	all := func(yield func(slurmdata.Job, error) bool) {
		for job := range jobs {
			if !yield(slurmdata.Job{Job: job, Config: &cluster.Config, Now: now}, nil) {
				return
			}
		}
	}
	return o.Print(env, cluster.Config.ClusterName, slurmdata.Jobs.Is(all), slurmdata.LastBackfill.Is(0), slurmdata.LastUpdate.Is(now))
}
