package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// pageRows is about what fills a page when the jobs are plain ones.
	pageRows = 5000
	// fewRows is how many a page has before room is made for all, since records are dear to move.
	fewRows = 128
	// pageSteps is likewise for the steps that are kept apart.
	pageSteps = 4000
	// denseBlockRows is the size of ClickHouse's blocks when a request has no filter.
	denseBlockRows = 1024
	// pageBytes leaves room in a message for the rest of the reply.
	pageBytes = api.MaxMessageBytes - 64<<10
)

// History returns one page of the attempts that req selects, and where the next page starts if
// there is one. A page may be empty and not be the last. A fault in req is an *api.Error.
func (db *DB) History(ctx context.Context, req *api.HistoryRequest, now int64) (records []api.Record, next string, err error) {
	ids, err := selectionOf(req)
	if err == nil && req.WholeHet != nil && *req.WholeHet {
		err = db.addLeaders(ctx, ids)
	}
	if err != nil {
		return nil, "", err
	}
	from, err := parseCursor(req.After)
	if err != nil {
		return nil, "", err
	}
	where, err := conditionsOf(req, ids, from.key, now)
	if err != nil {
		return nil, "", err
	}
	ctx = tunedFor(ctx, req)
	rows, err := db.conn.Query(ctx, pageQuery("record", where, pageRows), where.params...)
	if err != nil {
		return nil, "", err
	}
	p := page{req: req, ids: ids, from: from}
	for err == nil && p.next == "" && rows.Next() {
		var encoded []byte
		if err = rows.Scan(&encoded); err == nil {
			err = p.add(encoded)
		}
	}
	if err = errors.Join(err, rows.Close()); err == nil && req.Steps {
		err = db.addSteps(ctx, &p)
	}
	return p.records, p.next, err
}

// unfiltered reports whether a request selects by nothing but its period.
func unfiltered(req *api.HistoryRequest) bool {
	period := api.HistoryRequest{Since: req.Since, Until: req.Until, Duplicates: req.Duplicates, Steps: req.Steps, Fields: req.Fields, After: req.After}
	return reflect.DeepEqual(req, &period)
}

// tunedFor leaves ClickHouse's defaults, which suit a search through many rows, unless there is none to do.
func tunedFor(ctx context.Context, req *api.HistoryRequest) context.Context {
	switch {
	case len(req.Filter.IDs) > 0:
		// Few rows are read, and handing them between threads takes longer than reading them.
		return ch.Context(ctx, ch.WithSettings(ch.Settings{"max_threads": 1}))
	case unfiltered(req):
		// Nearly every row is wanted, so threads and large blocks would only read past the page's end.
		return ch.Context(ctx, ch.WithSettings(ch.Settings{"max_threads": 1, "max_block_size": denseBlockRows}))
	}
	return ctx
}

// pageQuery reads one row more than a page holds, to learn where the next starts.
func pageQuery(columns string, where *conditions, rows int) string {
	return "SELECT " + columns + " FROM job_rows FINAL" + where.String() + " ORDER BY lead_id, place, restarts LIMIT " + strconv.Itoa(rows+1)
}

func damaged(err error) error { return fmt.Errorf("a job's record is damaged: %w", err) }

// page gathers rows, in the order of their keys, until it is full.
type page struct {
	req  *api.HistoryRequest
	ids  selection
	from cursor
	// stepsApart counts the steps that the records still lack.
	rows, bytes, stepsApart int
	records                 []api.Record
	// sizes has an entry for each record.
	sizes []int
	next  string
}

func (p *page) add(encoded []byte) error {
	var record api.Record
	if _, err := record.UnmarshalMsg(encoded); err != nil {
		return damaged(err)
	}
	// An attempt hides the one before it, even from the next page.
	if last := len(p.records) - 1; !p.req.Duplicates && last >= 0 && p.records[last].Job.JobID == record.Job.JobID {
		p.stepsApart -= p.records[last].StepsApart
		p.records, p.sizes = p.records[:last], p.sizes[:last]
	}
	size := jsonBound(encoded)
	p.rows, p.bytes = p.rows+1, p.bytes+size
	if p.rows > pageRows || p.stepsApart > pageSteps || p.bytes > pageBytes && p.rows > 1 {
		p.next = cursor{key: keyOf(&record.Job)}.String()
		return nil
	}
	if !p.req.Steps {
		record = record.WithoutSteps()
	}
	if len(p.records) == fewRows {
		p.records = slices.Grow(p.records, pageRows-fewRows)
	}
	if p.ids.narrow(&record.Job) {
		p.records, p.sizes, p.stepsApart = append(p.records, record), append(p.sizes, size), p.stepsApart+record.StepsApart
	}
	return nil
}

// jsonBound is no less than a record's size in either encoding. A byte that JSON escapes takes up
// to six there. MessagePack's type bytes count as such too, which pays for digits and punctuation.
func jsonBound(encoded []byte) (size int) {
	for _, c := range encoded {
		size += int(jsonWidths[c])
	}
	return size
}

var jsonWidths = func() (widths [256]uint8) {
	for c := range widths {
		if widths[c] = 1; c < ' ' || c > '~' || strings.ContainsRune(`"\<>&`, rune(c)) {
			widths[c] = 6
		}
	}
	return widths
}()

// cursor is where a page starts: at an attempt, or with a step above 0 among its steps.
type cursor struct {
	key
	step int64
}

const cursorFormat = "%d.%d.%d.%d"

func (c cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.lead, c.place, c.restarts, c.step)
}

func parseCursor(text string) (c cursor, err error) {
	if text == "" {
		return c, nil
	}
	if _, err := fmt.Sscanf(text, cursorFormat, &c.lead, &c.place, &c.restarts, &c.step); err != nil || c.String() != text {
		return c, api.Errorf(api.CodeBadRequest, `Invalid request: "after" must be the "next" of a reply`)
	}
	return c, nil
}
