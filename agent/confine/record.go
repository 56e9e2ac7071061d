package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const recordName = "confined.json"

// record is what the next Warden needs to know. It is not synced, since none of it outlasts a reboot.
type record struct {
	Cgroups []string  `json:"cgroups,omitempty"`
	Jobs    []jobCPUs `json:"jobs,omitempty"`
}

type jobCPUs struct {
	RunID nodeapi.RunID `json:"run_id"`
	CPUs  []int         `json:"cpus"`
}

func (w *Warden) save() {
	now := record{Cgroups: w.rootDirs}
	for id, r := range w.rooms {
		if r.cpus != nil {
			now.Jobs = append(now.Jobs, jobCPUs{RunID: id, CPUs: r.cpus.IDs()})
		}
	}
	text, _ := json.Marshal(now) // It holds nothing that JSON cannot.
	path := filepath.Join(w.dir, recordName)
	err := os.WriteFile(path+".new", text, 0o600)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		w.log.Warn("cgroups and CPUs may be forgotten in a restart", "error", err)
	}
}

func (w *Warden) restore() {
	var last record
	text, err := os.ReadFile(filepath.Join(w.dir, recordName))
	if err == nil {
		err = json.Unmarshal(text, &last)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.log.Warn("the last keeper's cgroups and CPUs are not known", "error", err)
	}
	w.destroy(last.Cgroups)
	for _, job := range last.Jobs {
		if cpus := w.machine.Only(job.CPUs); len(cpus) > 0 {
			w.room(job.RunID).cpus = cpus
		}
	}
}

// findPrivateDirs gives a room to each job whose folders an earlier Warden left, so that they go when it does.
func (w *Warden) findPrivateDirs() {
	entries, _ := os.ReadDir(w.private.BasePath) // It may be yet to be made.
	for _, entry := range entries {
		var id nodeapi.RunID
		if _, err := fmt.Sscanf(entry.Name(), roomName, &id.Job, &id.Run); err == nil && entry.Name() == w.homeName(id) {
			w.room(id).folders.Home = filepath.Join(w.private.BasePath, entry.Name())
		}
	}
}
