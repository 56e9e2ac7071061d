package latest

import "github.com/sluice-hpc/sluice/schemas/api"

//go:generate go tool msgp -file values.go -o msgp_gen.go -io=false -tests=false -d "tag json"

// Plan is what scheduling expects to do, and how its passes have gone.
type Plan struct {
	Starts []Start `json:"starts,omitempty"`
	// Since is when the service started counting its passes.
	Since    int64      `json:"since"`
	Main     api.Cycles `json:"main"`
	Backfill api.Cycles `json:"backfill"`
}

// Start is when and where a pending job is expected to start.
type Start struct {
	Job   uint64   `json:"job"`
	Time  int64    `json:"time"`
	Nodes []string `json:"nodes"`
}

// Loads is how busy each node said it was, by name.
type Loads struct {
	Nodes map[string]api.Load `json:"nodes"`
}
