package slurmconf

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	jobSubmitFile   = "job_submit.lua"
	stagingFile     = "burst_buffer.lua"
	stagingConfFile = "burst_buffer.conf"
)

func scriptKeys() []key {
	scripts := func(name, does string, in func(*api.SiteScripts) *[]string) key {
		k := honoured(name, does, to(programPath, func(t *target, path string) {
			if list := in(&t.cfg.Scripts); path != "" {
				*list = append(*list, path)
			}
		}))
		k.repeats = true
		return k
	}
	return []key{
		scripts("Prolog", "Runs on each of a job's nodes before it starts. It may be a pattern, and be given several times; see [site scripts](hooks.md)",
			func(s *api.SiteScripts) *[]string { return &s.Prolog }),
		scripts("Epilog", "Runs on each of them after it ends", func(s *api.SiteScripts) *[]string { return &s.Epilog }),
		scripts("PrologSlurmctld", "Runs in the node service before those", func(s *api.SiteScripts) *[]string { return &s.ControllerProlog }),
		scripts("EpilogSlurmctld", "Runs there when a job ends", func(s *api.SiteScripts) *[]string { return &s.ControllerEpilog }),
		honoured("PrologEpilogTimeout", "Seconds after which any of the four is killed, and has failed",
			to(limit, func(t *target, v int) { t.cfg.Scripts.Timeout = v })).byDefault("3600"),
		listOf("PrologFlags",
			notNeeded("A job's prologs always run when it gets its nodes, and it waits for them all", texts("Alloc Contain DeferBatch ForceRequeueOnFail")),
			unsupported("Prologs run side by side and outside the job, and there is no X11", texts("NoHold RunInJob Serial X11"))),
		listOf("JobSubmitPlugins",
			[]key{honoured("lua", "Run [job_submit.lua](hooks.md#job_submitlua) from beside slurm.conf", bare(func(t *target) { t.cfg.Scripts.JobSubmit = jobSubmitFile })).formerly("job_submit/lua")},
			unsupported("Write the rule in job_submit.lua", texts("all_partitions defaults logging partition pbs require_timelimit throttle cray_aries"))).anyOptions(),
		oneOf("BurstBufferType",
			[]key{honoured("burst_buffer/lua", "[Stage data](staging.md) with burst_buffer.lua from beside slurm.conf", bare(func(t *target) { t.cfg.Scripts.Staging.Script = stagingFile }))},
			notNeeded("No data is staged", texts("burst_buffer/none")),
			unsupported(noCray, texts("burst_buffer/datawarp"))),
		honoured("MailProg", "Sends [mail](hooks.md#mail). Without it none is sent", to(programPath, func(t *target, v string) { t.cfg.Scripts.MailProg = v })),
		honoured("MailDomain", "Added to an address that has no @", to(anyText, func(t *target, v string) { t.cfg.Scripts.MailDomain = v })),
		honoured("MaxNodeCount", "The most nodes, [dynamic ones](cloud.md#dynamic-nodes) included. Without it there are none of those",
			to(between(0, hostlist.MaxHosts), func(t *target, v int) { t.cfg.MaxNodeCount = v })),
	}
}

var stagingKeys = sync.OnceValue(func() *table {
	seconds := func(name, of, value string, in func(*api.StagingConfig) *int) key {
		return honoured(name, "Seconds allowed for "+of, to(positive, func(t *target, v int) { *in(&t.cfg.Scripts.Staging) = v })).byDefault(value)
	}
	return newTable(stagingConfFile,
		[]key{
			honoured("Directive", "The word after # that marks a job's lines for burst_buffer.lua",
				to(identifier, func(t *target, v string) { t.cfg.Scripts.Staging.Directive = v })).byDefault("BB_LUA"),
			seconds("StageInTimeout", "staging in", "86400", func(c *api.StagingConfig) *int { return &c.StageInTimeout }),
			seconds("StageOutTimeout", "staging out", "86400", func(c *api.StagingConfig) *int { return &c.StageOutTimeout }),
			seconds("ValidateTimeout", "checking a new job", "5", func(c *api.StagingConfig) *int { return &c.ValidateTimeout }),
			seconds("OtherTimeout", "each other stage", "300", func(c *api.StagingConfig) *int { return &c.OtherTimeout }),
		},
		unsupported("Check the user in slurm_bb_job_process", texts("AllowUsers DenyUsers")),
		unsupported("Pools are those of slurm_bb_pools, and a buffer is kept after a failure", texts("DefaultPool Granularity Flags Pools PollInterval")),
	)
})

// readSiteFiles finds the Lua files that slurm.conf asks for.
func (l *loader) readSiteFiles(slurmConf string) {
	scripts := &l.cfg.Scripts
	if scripts.Staging.Script != "" {
		into := &target{cfg: l.cfg}
		stagingKeys().setDefaults(into)
		l.apply(stagingKeys(), into, slices.Concat(l.linesBeside(slurmConf, stagingConfFile)...))
	}
	for _, file := range []*string{&scripts.JobSubmit, &scripts.Staging.Script} {
		if *file == "" {
			continue
		}
		path, err := filepath.Abs(filepath.Join(filepath.Dir(slurmConf), *file))
		if *file = path; err == nil {
			_, err = os.Stat(path)
		}
		if err != nil {
			l.fail(l.at(slurmConf, 0), err)
		}
	}
}
