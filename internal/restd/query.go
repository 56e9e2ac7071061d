package restd

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// query is what a request's parameters say. Each route has only some of them.
type query struct {
	updateTime int64
	history    api.HistoryRequest
	records    api.RecordFilter
	shares     api.SharesRequest
	// flags are in upper case. states and partitions select nodes.
	flags, states, partitions []string
	signal                    string

	script, onlyDefaults, subAccounts bool
}

// parameter is a row of a route's table. Its first name is the one that is documented.
type parameter struct {
	slurmdata.Span
	names, help string
	set         func(q *query, value string) error
	// list marks one whose value is a list, which sets no condition if it is empty.
	list bool
}

func listed(names, help string, field func(*query) *[]string) parameter {
	return parameter{names: names, help: help, list: true, set: func(q *query, value string) error {
		*field(q) = append(*field(q), cli.SplitList(value)...)
		return nil
	}}
}

// each makes a parameter whose items are read one by one.
func each(names, help string, add func(q *query, item string) error) parameter {
	return parameter{names: names, help: help, list: true, set: func(q *query, value string) error {
		for _, item := range jobref.SplitList(value) {
			if err := add(q, item); err != nil {
				return err
			}
		}
		return nil
	}}
}

// toggle makes a parameter that is true if it is there without a value.
func toggle(names, help string, on func(*query)) parameter {
	return parameter{names: names, help: help, set: func(q *query, value string) error {
		yes, err := strconv.ParseBool(cmp.Or(value, "true"))
		if yes {
			on(q)
		} else if err != nil {
			return errors.New("expected true or false")
		}
		return nil
	}}
}

// always is a toggle for what every answer does anyway.
func always(names string) parameter {
	return toggle(names, "accepted; every answer is so", func(*query) {})
}

func moment(names, help string, field func(*query) *int64) parameter {
	return parameter{names: names, help: help + ", in Unix seconds or as sacct takes it", set: func(q *query, value string) (err error) {
		*field(q), err = timespec.ParsePastUnix(value, time.Now())
		return err
	}}
}

func (c *call) readQuery(raw string) error {
	given, err := url.ParseQuery(raw)
	if err != nil {
		return badQuery(http.StatusBadRequest, "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(c.route.parameters, func(p parameter) bool { return p.Has(c.version) && slices.Contains(strings.Split(p.names, ","), name) })
		switch {
		case i < 0 && (c.route.method == http.MethodDelete || c.route.area == database && c.route.path == "jobs/" && c.version.Old()):
			// Leaving a condition out would delete more than was meant.
			return badQuery(http.StatusInternalServerError, "Unknown Query field %.60q", name)
		case i < 0:
			c.ignore(name, strings.TrimPrefix(cmp.Or(given.Get(name), "true"), "false"))
			continue
		}
		for _, value := range given[name] {
			if c.route.method == http.MethodDelete && c.route.area == database && c.route.parameters[i].list && len(jobref.SplitList(value)) == 0 {
				return badQuery(http.StatusBadRequest, "%s: it is empty, and would match every record", name)
			}
			if err := c.route.parameters[i].set(&c.query, value); err != nil {
				return badQuery(http.StatusBadRequest, "%s: %v", name, err)
			}
		}
	}
	return nil
}

// named reports whether the path names this, or names nothing.
func (c *call) named(name string) bool { return c.name == "" || c.name == name }

// among reports whether one of the values is wanted, in any letter case. An empty list wants all.
func among(wanted []string, values ...string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(want string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(want, value) })
	})
}
