package pmi

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	hub "github.com/sluice-hpc/sluice/internal/pmi"
)

// answer2 serves a request of PMI-2. An error ends the session.
func (s *session) answer2(r request) (reply, error) {
	if r["cmd"] == "" {
		return nil, protocolErrorf("a message names no command")
	}
	answer := reply{"cmd", r["cmd"] + "-response"}
	if thread, found := r["thrid"]; found {
		answer = append(answer, "thrid", thread)
	}
	switch fields, err := s.do2(r); {
	case errors.Is(err, errClosed):
		return nil, err
	case err != nil:
		return append(answer, "rc", "1", "errmsg", err.Error()), nil
	default:
		return append(append(answer, "rc", "0"), fields...), nil
	}
}

func (s *session) do2(r request) (reply, error) {
	pair, service := hub.Pair{Key: r["key"], Value: r["value"]}, hub.Pair{Key: r["name"], Value: r["port"]}
	switch r["cmd"] {
	case "fullinit":
		return reply{
			"pmi-version", "2", "pmi-subversion", "0", "rank", strconv.Itoa(s.rank), "size", strconv.Itoa(s.step.Size),
			"appnum", noAppNumber, "debugged", "FALSE", "pmiverbose", "FALSE",
		}, nil
	case "job-getid":
		return reply{"jobid", s.step.Name}, nil
	case "kvs-put":
		return nil, s.put(pair)
	case "kvs-fence":
		return nil, s.barrier()
	case "kvs-get":
		return found(s.get(pair.Key))
	case "info-getjobattr":
		return found(s.jobAttribute(pair.Key))
	case "info-putnodeattr":
		return nil, s.putNodeAttribute(pair)
	case "info-getnodeattr":
		return found(s.nodeAttribute(pair.Key, strings.EqualFold(r["wait"], "TRUE")))
	case "name-publish":
		_, err := s.askName(s.rank, hub.KindPublish, service)
		return nil, err
	case "name-unpublish":
		_, err := s.askName(s.rank, hub.KindUnpublish, service)
		return nil, err
	case "name-lookup":
		port, err := s.askName(s.rank, hub.KindLookup, service)
		return reply{"found", "TRUE", "value", port, "port", port}, err // Clients differ in which they read.
	case "ring":
		left, right, err := s.ring(r["ring-left"], r["ring-right"])
		return reply{"ring-count", strconv.Itoa(s.rank), "ring-left", left, "ring-right", right}, err
	case "finalize":
		s.version2 = false
		return nil, nil
	case "abort":
		return nil, s.abortFor("", r["msg"])
	}
	return nil, fmt.Errorf("%.40q is not supported", r["cmd"])
}

// found answers a look-up, for which a missing key is no failure.
func found(value string, err error) (reply, error) {
	if errors.Is(err, errNotFound) {
		return reply{"found", "FALSE"}, nil
	}
	return reply{"found", "TRUE", "value", value}, err
}
