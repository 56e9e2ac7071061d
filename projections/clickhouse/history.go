package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// pageRows is about what fills a page when the jobs are plain ones.
	pageRows = 5000
	// pageBytes leaves room in a message for the rest of the reply.
	pageBytes = api.MaxMessageBytes - 64<<10
)

// History returns one page of the attempts that req selects, and where the next page starts if
// there is one. A page may be empty and not be the last. A fault in req is an *api.Error.
func (db *DB) History(ctx context.Context, req *api.HistoryRequest, now int64) (records []api.Record, next string, err error) {
	ids, err := selectionOf(req.Filter.IDs)
	if err != nil {
		return nil, "", err
	}
	from, err := parseCursor(req.After)
	if err != nil {
		return nil, "", err
	}
	where, err := conditionsOf(req, ids, from, now)
	if err != nil {
		return nil, "", err
	}
	if len(req.Filter.IDs) > 0 {
		// Few rows are read, and handing them between threads takes longer than reading them.
		ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"max_threads": 1}))
	}
	rows, err := db.conn.Query(ctx, "SELECT record FROM job_rows FINAL"+where.String()+
		" ORDER BY lead_id, place, restarts LIMIT "+strconv.Itoa(pageRows+1), where.params...)
	if err != nil {
		return nil, "", err
	}
	p := page{req: req, ids: ids}
	for err == nil && p.next == "" && rows.Next() {
		var encoded []byte
		if err = rows.Scan(&encoded); err == nil {
			err = p.add(encoded)
		}
	}
	err = errors.Join(err, rows.Close())
	return p.records, p.next, err
}

// page gathers rows, in the order of their keys, until it is full.
type page struct {
	req         *api.HistoryRequest
	ids         selection
	rows, bytes int
	records     []api.Record
	next        string
}

func (p *page) add(encoded []byte) error {
	var record api.Record
	if _, err := record.UnmarshalMsg(encoded); err != nil {
		return fmt.Errorf("a job's record is damaged: %w", err)
	}
	// An attempt hides the one before it, even from the next page.
	if last := len(p.records) - 1; !p.req.Duplicates && last >= 0 && p.records[last].Job.JobID == record.Job.JobID {
		p.records = p.records[:last]
	}
	p.rows++
	p.bytes += jsonBound(encoded)
	if p.rows > pageRows || p.bytes > pageBytes && p.rows > 1 {
		p.next = keyOf(&record.Job).cursor()
		return nil
	}
	if !p.req.Steps {
		record.Steps = nil
	}
	if p.ids.narrow(&record.Job) {
		p.records = append(p.records, record)
	}
	return nil
}

// jsonBound is no less than a record's size in either encoding. A byte that JSON escapes takes up
// to six there. MessagePack's type bytes count as such too, which pays for digits and punctuation.
func jsonBound(encoded []byte) int {
	size := len(encoded)
	for _, c := range encoded {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			size += 5
		}
	}
	return size
}

const cursorFormat = "%d.%d.%d"

func (k key) cursor() string { return fmt.Sprintf(cursorFormat, k.lead, k.place, k.restarts) }

func parseCursor(text string) (k key, err error) {
	if text == "" {
		return k, nil
	}
	if _, err := fmt.Sscanf(text, cursorFormat, &k.lead, &k.place, &k.restarts); err != nil || k.cursor() != text {
		return k, api.Errorf(api.CodeBadRequest, `Invalid request: "after" must be the "next" of a reply`)
	}
	return k, nil
}
