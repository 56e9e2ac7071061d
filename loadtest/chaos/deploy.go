package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	busServers = 3
	busPort    = "4222"
	roleLogin  = role("login")
	// slurmdTimeout is short, so that a fault of some seconds can cost a node its runs.
	slurmdTimeout = 9 * time.Second

	slurmConf = `ClusterName=chaos
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
SlurmdTimeout=%.0f
ReturnToService=2
KillWait=2
MinJobAge=10
MaxJobCount=%d
NodeName=agent[1-%d] CPUs=32 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE
`
)

// deployment is a cluster with each part on a machine of its own.
type deployment struct {
	dir, sluiced string
	parts        map[role][]*part
	machines     int
	// login is what the login machine tells its users.
	login locate.Cluster
}

// deploy follows docs/deployment.md.
func deploy(ctx context.Context, o *options, dir string) (*deployment, error) {
	d := &deployment{dir: dir, sluiced: o.program("sluiced"), parts: map[role][]*part{}}
	conf := fmt.Appendf(nil, slurmConf, slurmdTimeout.Seconds(), 2*maxJobs, o.agents)
	err := errors.Join(os.Chmod(dir, 0o711), os.Mkdir(d.path("logs"), 0o755), os.WriteFile(d.path("slurm.conf"), conf, 0o644), makeBridge())
	if err != nil {
		return nil, err
	}
	counts := map[role]int{roleBus: busServers, roleClickHouse: 1, roleAgent: o.agents, roleLogin: 1}
	for _, service := range services {
		counts[service] = 2
	}
	stages := [][]role{{roleBus, roleClickHouse}, services, {roleAgent, roleLogin}}
	for _, stage := range stages {
		for _, r := range stage {
			if err := d.addMachines(r, counts[r]); err != nil {
				return nil, err
			}
		}
	}
	if err := d.makeKeys(); err != nil {
		return nil, err
	}
	for _, stage := range stages {
		if err := d.startRoles(ctx, stage); err != nil {
			return nil, err
		}
	}
	if err := eventually(ctx, recoveryPatience, func() (err error) {
		d.login, err = locate.Read(d.parts[roleLogin][0].disk)
		return err
	}); err != nil {
		return nil, err
	}
	say("deployed on %d machines", d.machines)
	return d, nil
}

func (d *deployment) path(names ...string) string {
	return filepath.Join(d.dir, filepath.Join(names...))
}

func (d *deployment) addMachines(r role, count int) error {
	for i := range count {
		d.machines++
		m, err := makeMachine(d.path("machines"), fmt.Sprintf("%s%d", r, i+1), d.machines+1)
		if err != nil {
			return err
		}
		d.parts[r] = append(d.parts[r], &part{machine: m, logPath: d.path("logs", m.name+".log")})
	}
	return nil
}

func (d *deployment) credential(name string) string { return d.path("keys", name+".cred") }

func (d *deployment) makeKeys() error {
	var addresses []string
	for _, p := range d.parts[roleBus] {
		addresses = append(addresses, p.address+":"+busPort)
	}
	if err := execute(exec.Command(d.sluiced, "init", "--out", d.path("keys"), "--bus", strings.Join(addresses, ","))); err != nil {
		return err
	}
	issue := func(option string) func(*part) error {
		return func(p *part) error {
			return execute(exec.Command(d.sluiced, "credential", "--from", d.path("keys"), option, p.name, "--out", d.credential(p.name)))
		}
	}
	return errors.Join(each(d.parts[roleAgent], issue("--node")), each(d.parts[roleLogin], issue("--login")))
}

func (d *deployment) startRoles(ctx context.Context, roles []role) (err error) {
	for _, r := range roles {
		for i, p := range d.parts[r] {
			if p.argv, err = d.commandLine(r, i); err != nil {
				return err
			}
			if err := p.start(); err != nil {
				return err
			}
		}
	}
	for _, r := range roles {
		if r == roleLogin {
			continue // It has no health pages.
		}
		if err := eventually(ctx, recoveryPatience, func() error { return d.ready(ctx, r) }); err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) commandLine(r role, index int) ([]string, error) {
	p, server := d.parts[r][index], d.credential("server")
	line := func(verb, credential string, more ...string) []string {
		return append([]string{d.sluiced, verb, "--cred", credential, "--http", p.address + ":" + httpPort}, more...)
	}
	switch r {
	case roleBus:
		return line("bus", server, "--state", p.disk, "--index", strconv.Itoa(index+1)), nil
	case roleClickHouse:
		return line("clickhouse", server, "--state", p.disk, "--listen", p.address, "--port", "9000"), nil
	case roleAgent:
		return line("agent", d.credential(p.name), "--state", p.disk), nil
	case roleLogin:
		return []string{d.sluiced, "login", "--cred", d.credential(p.name), "--state", p.disk}, nil
	case roleScheduling:
		return line("serve", server, "--conf", d.path("slurm.conf"), string(r)), nil
	case roleAccounting:
		dsn, err := os.ReadFile(filepath.Join(d.parts[roleClickHouse][0].disk, "dsn"))
		return line("serve", server, "--clickhouse", strings.TrimSpace(string(dsn)), string(r)), err
	}
	return line("serve", server, string(r)), nil
}

func (d *deployment) userBin() string { return filepath.Join(d.parts[roleLogin][0].disk, "bin") }

// userCommand runs a command as someone on the login machine would, with no settings of their own.
func (d *deployment) userCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(d.userBin(), name), args...)
	cmd.Env, cmd.Dir = []string{"PATH=/usr/bin:/bin"}, d.dir
	return cmd
}

// connect returns a client whose calls keep trying for the given time.
func (d *deployment) connect(ctx context.Context, retry time.Duration) (*client.Client, error) {
	return client.Connect(ctx, client.WithURL(d.login.URL), client.WithSocket(d.login.Socket), client.WithCA(d.login.CA), client.WithRetry(retry))
}
