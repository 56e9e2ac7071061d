// Package simulate carries out "sluice simulate". It holds the scheduler, so only sluiced has it.
package simulate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/simulateopts"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/loadtest/tracesim"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Command describes it.
func Command() *cli.Command {
	command := simulateopts.Command(run)
	command.Name = "sluiced simulate"
	return command
}

// study is the input of one call.
type study struct {
	simulateopts.Options
	trace    *tracesim.Trace
	accounts api.Records
	faults   []tracesim.Fault
	// live is this cluster's configuration, if its jobs are the trace.
	live *api.Config
}

func run(ctx context.Context, env *cli.Env) error {
	var s study
	if err := env.ParseOptions(s.Table()); err != nil {
		return err
	}
	switch {
	case (s.Trace == "") == (s.Since == 0), s.Trace != "" && s.Until != 0:
		return getopt.SyntaxError("give either --trace, or --since and perhaps --until")
	case s.CPUs > 0 && len(s.Confs) > 0, s.Trace != "" && s.CPUs == 0 && len(s.Confs) == 0:
		return getopt.SyntaxError("give either --cpus or --conf")
	}
	if err := s.load(ctx, env); err != nil {
		return err
	}
	setups, err := s.setups()
	if err != nil {
		return err
	}
	results := make([]*tracesim.Result, len(setups))
	group, ctx := errgroup.WithContext(ctx)
	for i, setup := range setups {
		group.Go(func() (err error) {
			results[i], err = tracesim.Run(ctx, s.trace, setup)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.report(env, results)
}

func (s *study) report(env *cli.Env, results []*tracesim.Result) (err error) {
	switch {
	case !s.JSON:
		err = writeTable(env.Stdout, results)
	case len(results) == 1:
		err = json.NewEncoder(env.Stdout).Encode(results[0])
	default:
		err = json.NewEncoder(env.Stdout).Encode(results)
	}
	if err != nil || s.SVG == "" {
		return err
	}
	picture, err := draw(results)
	if err != nil {
		return err
	}
	return os.WriteFile(s.SVG, picture, 0o666)
}

// withFile does nothing if there is no path.
func withFile(path string, read func(*os.File) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (s *study) load(ctx context.Context, env *cli.Env) error {
	if s.Trace == "" {
		if err := s.loadLive(ctx, env); err != nil {
			return err
		}
	}
	return errors.Join(
		withFile(s.Trace, func(file *os.File) (err error) { s.trace, err = tracesim.ReadTrace(file); return err }),
		withFile(s.Faults, func(file *os.File) (err error) { s.faults, err = tracesim.ReadFaults(file); return err }),
		withFile(s.Accounts, s.loadAccounts))
}

func (s *study) loadAccounts(file *os.File) error {
	changes, err := roster.ReadDump(file)
	if err != nil {
		return err
	}
	catalog := tres.NewCatalog(placement.NewSite(&api.Config{}))
	outcome, refusal := roster.Edit(policy.NewBook(), catalog, policy.Rights{Level: api.Administrator}, &api.ChangeAccountsRequest{Changes: changes})
	if refusal != nil {
		return refusal
	}
	s.accounts = outcome.Book.Records()
	return nil
}

func (s *study) loadLive(ctx context.Context, env *cli.Env) error {
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	cluster, err := conn.Cluster(ctx, api.ClusterRequest{Nodes: true})
	if err != nil {
		return err
	}
	accounts, err := conn.Accounts(ctx)
	if err != nil {
		return err
	}
	s.live, s.accounts, s.trace = &cluster.Config, accounts.Records, new(tracesim.Trace)
	for _, node := range cluster.Nodes {
		node.Config.AutoDetect = api.DetectOff // It has what was found.
		s.live.Nodes = append(s.live.Nodes, node.Config)
	}
	for page, err := range conn.History(ctx, api.HistoryRequest{Since: s.Since, Until: s.Until}) {
		for i := 0; err == nil && i < len(page.Records); i++ {
			if record := &page.Records[i]; record.Job.EligibleTime >= s.Since {
				err = s.trace.AddRecord(record)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setups pairs the configurations with the policies. One of either goes with both of the other.
func (s *study) setups() (setups []tracesim.Setup, err error) {
	nth := func(list []string, i int) string { return cmp.Or(list[min(i, max(len(list)-1, 0)):]...) }
	for i := range max(len(s.Confs), len(s.Policies), 1) {
		path, name, config := nth(s.Confs, i), nth(s.Policies, i), s.live
		if s.CPUs > 0 {
			config, err = tracesim.Pool(s.CPUs)
		} else if path != "" {
			config, _, err = slurmconf.Load(path)
		}
		if err != nil {
			return nil, err
		}
		setups = append(setups, tracesim.Setup{
			Name: cmp.Or(strings.TrimSpace(path+" "+name), simulateopts.Default), Config: tracesim.WithPolicy(*config, name),
			Pooled: s.CPUs > 0, Accounts: s.accounts, Faults: s.faults,
		})
	}
	return setups, nil
}
