package api

// Confinement says how nodes hold jobs to what they were given. It comes from slurm.conf,
// cgroup.conf, job_container.conf and oci.conf.
type Confinement struct {
	// Track is proctrack/cgroup, and Account is jobacct_gather/cgroup.
	Track   bool `json:"track,omitempty"`
	Account bool `json:"account,omitempty"`
	// Affinity is task/affinity, and Cores is task/cgroup with ConstrainCores.
	Affinity bool `json:"affinity,omitempty"`
	Cores    bool `json:"cores,omitempty"`
	// Devices is task/cgroup with ConstrainDevices.
	Devices bool `json:"devices,omitempty"`
	// Bind and BindVerbose are the default of --cpu-bind, from TaskPluginParam.
	Bind        string `json:"bind,omitempty"`
	BindVerbose bool   `json:"bind_verbose,omitempty"`
	// Memory is set by task/cgroup with ConstrainRAMSpace or ConstrainSwapSpace.
	Memory *MemoryRules `json:"memory,omitempty"`

	// CgroupVersion is 1 or 2 to use only that kind of hierarchy, and 0 for whatever a node has.
	CgroupVersion int  `json:"cgroup_version,omitempty"`
	IgnoreSystemd bool `json:"ignore_systemd,omitempty"`

	// PrivateDirs are the rules of job_container/tmpfs. The last that covers a node applies to it.
	PrivateDirs []PrivateDirs `json:"private_dirs,omitempty"`
	OCI         *OCIRuntime   `json:"oci,omitempty"`
}

// MemoryRules turn the memory that a job was given into the kernel's limits. Fields are named after
// cgroup.conf's keys.
type MemoryRules struct {
	ConstrainRAM  bool `json:"constrain_ram,omitempty"`
	ConstrainSwap bool `json:"constrain_swap,omitempty"`
	// AllowedRAM and AllowedSwap are percentages of the job's memory. MaxRAM and MaxSwap are
	// percentages of the machine's.
	AllowedRAM  float64 `json:"allowed_ram"`
	AllowedSwap float64 `json:"allowed_swap,omitempty"`
	MaxRAM      float64 `json:"max_ram"`
	MaxSwap     float64 `json:"max_swap"`
	// MinRAM is in MiB.
	MinRAM     int64 `json:"min_ram,omitempty"`
	Swappiness *int  `json:"swappiness,omitempty"`
}

// PrivateDirs gives each job folders of its own in place of shared ones.
type PrivateDirs struct {
	// Nodes is a hostlist, or empty for all nodes.
	Nodes string `json:"nodes,omitempty"`
	// BasePath is where the folders are kept, with %n for the node and %h for its host. It is empty
	// for nodes that have none.
	BasePath     string   `json:"base_path,omitempty"`
	AutoBasePath bool     `json:"auto_base_path,omitempty"`
	Dirs         []string `json:"dirs,omitempty"`
}

// OCIRuntime says how to run a container. Fields are named after oci.conf's keys.
type OCIRuntime struct {
	// Either Run is set, or Create, Start and Query are. Each is a shell command with patterns.
	Run    string `json:"run,omitempty"`
	Create string `json:"create,omitempty"`
	Start  string `json:"start,omitempty"`
	Query  string `json:"query,omitempty"`
	Kill   string `json:"kill,omitempty"`
	Delete string `json:"delete,omitempty"`

	ContainerPath string `json:"container_path,omitempty"`
	MountSpoolDir string `json:"mount_spool_dir,omitempty"`
	// EnvFile is "null", "newline" or empty.
	EnvFile           string   `json:"env_file,omitempty"`
	EnvExclude        string   `json:"env_exclude,omitempty"`
	RuntimeEnvExclude string   `json:"runtime_env_exclude,omitempty"`
	DisableHooks      []string `json:"disable_hooks,omitempty"`
	IgnoreConfig      bool     `json:"ignore_config,omitempty"`
}
