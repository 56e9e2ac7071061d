package pmi

import (
	"errors"
	"strconv"
	"strings"

	hub "github.com/sluice-hpc/sluice/internal/pmi"
)

const (
	// noAppNumber leaves MPI_APPNUM unset.
	noAppNumber = "-1"
	// maxNameBytes is the room that clients keep for the step's name.
	maxNameBytes = 256
)

var errNoSpawn = errors.New("spawning processes is not supported")

// answer1 serves a request of PMI-1. An error ends the session.
func (s *session) answer1(r request) (reply, error) {
	service := hub.Pair{Key: r["service"], Value: r["port"]}
	switch r["cmd"] {
	case "init":
		return s.init(r["pmi_version"])
	case "get_maxes":
		return result1("maxes", nil, "kvsname_max", strconv.Itoa(maxNameBytes),
			"keylen_max", strconv.Itoa(hub.MaxKeyBytes), "vallen_max", strconv.Itoa(hub.MaxValueBytes))
	case "get_appnum":
		return result1("appnum", nil, "appnum", noAppNumber)
	case "get_my_kvsname":
		return result1("my_kvsname", nil, "kvsname", s.step.Name)
	case "get_universe_size":
		return result1("universe_size", nil, "size", strconv.Itoa(s.step.Size))
	case "put":
		return result1("put_result", s.put(hub.Pair{Key: r["key"], Value: r["value"]}))
	case "get":
		value, err := s.get(r["key"])
		return result1("get_result", err, "value", value)
	case "barrier_in":
		return result1("barrier_out", s.barrier())
	case "publish_name":
		_, err := s.askName(s.rank, hub.KindPublish, service)
		return result1("publish_result", err, "info", "ok")
	case "unpublish_name":
		_, err := s.askName(s.rank, hub.KindUnpublish, service)
		return result1("unpublish_result", err, "info", "ok")
	case "lookup_name":
		port, err := s.askName(s.rank, hub.KindLookup, service)
		return result1("lookup_result", err, "info", "ok", "port", port)
	case "finalize":
		return result1("finalize_ack", nil)
	case "abort":
		return nil, s.abortFor(r["exitcode"], r["message"])
	}
	if r["mcmd"] == "spawn" {
		return s.refuseSpawn()
	}
	return nil, protocolErrorf("there is no command %.40q", r["cmd"])
}

func (s *session) init(version string) (reply, error) {
	switch s.version2 = version == "2"; version {
	case "1":
		return result1("response_to_init", nil, "pmi_version", "1", "pmi_subversion", "1")
	case "2":
		return result1("response_to_init", nil, "pmi_version", "2", "pmi_subversion", "0")
	}
	return reply{"cmd", "response_to_init", "rc", "-1", "pmi_version", "2", "pmi_subversion", "0"}, nil
}

// refuseSpawn reads past a request that has a field on each line, and a block for each program.
func (s *session) refuseSpawn() (reply, error) {
	var total, sofar string
	for {
		fields, err := readLine(s.in)
		if err != nil {
			return nil, err
		}
		if count, found := fields["totspawns"]; found {
			total = count
		}
		if count, found := fields["spawnssofar"]; found {
			sofar = count
		}
		if _, ends := fields["endcmd"]; ends && sofar == total {
			return result1("spawn_result", errNoSpawn)
		}
	}
}

func result1(name string, err error, fields ...string) (reply, error) {
	switch {
	case errors.Is(err, errClosed):
		return nil, err
	case err != nil:
		word := strings.ReplaceAll(err.Error(), " ", "_")
		return reply{"cmd", name, "rc", "-1", "info", word, "msg", word}, nil
	}
	return append(reply{"cmd", name, "rc", "0"}, fields...), nil
}
