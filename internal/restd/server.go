// Package restd serves Slurm's REST API. It is a client of the cluster like any other, with its caller's rights.
package restd

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
)

// Server is an http.Handler for /slurm, /slurmdb, /util and /openapi.
type Server struct {
	front   *front.Front
	routes  []route
	flights flights
	pace    *pacer
	spec    func() []byte
	// specInYAML is kept too, since making it takes a hundred times its size.
	specInYAML func() ([]byte, error)
}

// New returns a server behind f.
func New(f *front.Front) *Server {
	s := &Server{front: f, routes: routes(), pace: newPacer()}
	s.spec = sync.OnceValue(func() []byte { return openAPI(s.routes) })
	s.specInYAML = sync.OnceValues(func() ([]byte, error) { return inYAML(s.spec()) })
	return s
}

// Patterns are those under which an http.ServeMux should have it.
func Patterns() []string {
	return []string{"/slurm/", "/slurmdb/", "/util/", "/openapi", "/openapi/", "/openapi.json", "/openapi.yaml"}
}

// call is one request.
type call struct {
	*front.Caller
	ctx     context.Context
	version slurmdata.Version
	route   *route
	// name is the part of the path that names something.
	name string
	query
	body     map[string]any
	warnings []string
	// began is before anything was read, so a later update_time with this value misses no change.
	began int64
}

type values = []slurmdata.Value

func (c *call) warn(format string, args ...any) {
	if len(c.warnings) < maxWarnings {
		c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
	}
}

const maxWarnings = 100

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{ctx: r.Context(), began: time.Now().Unix()}
	to := newRecipient(w, r)
	routeErr := s.find(c, w, r)
	caller, err := s.front.Identify(r)
	if err != nil {
		c.route = nil // Not even empty lists.
		c.refuse(to, err)
		return
	}
	defer caller.Done()
	if c.Caller = caller; strings.HasPrefix(r.URL.Path, "/openapi") {
		err = s.describe(to, r)
	} else if err = routeErr; err == nil {
		err = s.answer(c, to, r)
	}
	if err != nil {
		c.refuse(to, err)
	}
}

// find fills in the version and the route.
func (s *Server) find(c *call, w http.ResponseWriter, r *http.Request) error {
	area, rest, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	spelled, rest, _ := strings.Cut(rest, "/")
	version, known := slurmdata.ParseVersion(spelled)
	if c.version = slurmdata.V42; known {
		c.version = version
	}
	var allowed []string
	for i := 0; known && i < len(s.routes); i++ {
		candidate := &s.routes[i]
		if name, matches := candidate.match(area, rest); matches && candidate.Has(version) {
			if allowed = append(allowed, candidate.method); candidate.method == r.Method {
				c.route, c.name = candidate, name
				return nil
			}
		}
	}
	if len(allowed) == 0 {
		return errNoRoute
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return front.Errorf(http.StatusMethodNotAllowed, "This path takes only %s", strings.Join(allowed, ", "))
}

var errNoRoute = &front.Error{Status: http.StatusNotFound, Text: "There is no such path; /openapi/v3 lists them"}

func (s *Server) answer(c *call, to *recipient, r *http.Request) (err error) {
	if err := c.readQuery(r.URL.RawQuery); err != nil {
		return err
	}
	if c.route.body != nil {
		if c.body, err = c.readBody(to.ResponseWriter, r); err != nil {
			return err
		}
	}
	if !c.route.listing && c.updateTime == 0 {
		return c.deliver(&audience{members: []*recipient{to}})
	}
	diag, err := c.Diag(c.ctx)
	if err != nil {
		return err
	}
	s.pace.observe(diag, time.Now())
	// Expected starts change with the plan, which is not in the log.
	tag := fmt.Sprintf(`W/"%d-%d-%d-%d"`, diag.Sequence, diag.Changed, diag.Backfill.Count, to.format)
	to.Header().Set("ETag", tag)
	if max(diag.Changed, diag.Backfill.LastTime) < c.updateTime || strings.Contains(r.Header.Get("If-None-Match"), tag[len("W/"):]) {
		to.WriteHeader(http.StatusNotModified)
		return nil
	}
	key := flightKey{c.User(), c.Host, r.URL.RequestURI(), to.format, to.compressed}
	return s.flights.join(key, to, s.pace.rest(), func(members []*recipient) error {
		// The first caller may leave while the others still read.
		c.ctx, c.began = context.WithoutCancel(c.ctx), time.Now().Unix()
		return c.deliver(&audience{members: members, pace: s.pace})
	})
}

// deliver runs the route, and sends its answer.
func (c *call) deliver(to *audience) error {
	found, err := c.route.run(c)
	if err != nil {
		return err
	}
	answer := c.envelope()
	if answer.Values = found; slices.Contains(c.route.parts, slurmdata.AnyPart(slurmdata.LastUpdate)) {
		answer.Values = append(answer.Values, slurmdata.LastUpdate.Is(c.began))
	}
	return to.send(http.StatusOK, answer)
}

func (c *call) envelope() *slurmdata.Answer {
	answer := &slurmdata.Answer{Meta: slurmdata.Meta{Version: c.version}, Warnings: c.warnings}
	if c.Caller != nil {
		answer.Cluster, answer.Source, answer.User = c.Pass.Config.ClusterName, c.Host, c.User()
	}
	if c.route != nil {
		answer.Database, answer.Parts = c.route.area == database, c.route.parts
	}
	return answer
}

// refuse answers with an error. If a part of the answer has gone out, all that it can do is cut the connection.
func (c *call) refuse(to *recipient, err error) {
	if to.begun {
		panic(http.ErrAbortHandler)
	}
	status, problem := c.present(err)
	answer := c.envelope()
	answer.Problems = []slurmdata.Problem{problem}
	if to.Header().Del("ETag"); status == http.StatusUnauthorized {
		to.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = (&audience{members: []*recipient{to}}).send(status, answer) // The client has gone.
}
