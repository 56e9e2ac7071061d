package workbench

import (
	"encoding/csv"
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
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	defaultPeriod = 30 * 24 * time.Hour
	defaultRows   = 100
)

// searchOf reads the parameters that the search and the export share.
func searchOf(given url.Values, now time.Time) (request api.SearchRequest, err error) {
	request = api.SearchRequest{Since: now.Add(-defaultPeriod).Unix(), Until: now.Unix() + 1, Totals: true, Order: "-job_id", Limit: defaultRows}
	filter := &request.Filter
	lists := map[string]*[]string{"user": &filter.Users, "account": &filter.Accounts, "partition": &filter.Partitions, "qos": &filter.QOS}
	numbers := map[string]*int{"zone": &request.Zone, "offset": &request.Offset, "limit": &request.Limit}
	moments := map[string]*int64{"since": &request.Since, "until": &request.Until}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := given.Get(name); {
		case value == "":
		case lists[name] != nil:
			*lists[name] = jobref.SplitList(strings.Join(given[name], ","))
		case numbers[name] != nil:
			*numbers[name], err = strconv.Atoi(value)
		case moments[name] != nil:
			*moments[name], err = timespec.ParsePastUnix(value, now)
		case name == "state":
			filter.States, err = cli.ParseJobStates(jobref.SplitList(strings.Join(given[name], ",")))
		case name == "name":
			request.Text = value
		case name == "order":
			request.Order = value
		default:
			err = errors.New("there is no such parameter")
		}
		if err != nil {
			return request, api.Errorf(api.CodeBadRequest, "%.40s: %v", name, err)
		}
	}
	return request, nil
}

func (e *exchange) search() (any, error) {
	request, err := searchOf(e.r.URL.Query(), time.Now())
	if err != nil {
		return nil, err
	}
	return e.Search(e.ctx, request)
}

// export streams every row that matches, in sacct's order.
func (e *exchange) export() (any, error) {
	request, err := searchOf(e.r.URL.Query(), time.Now())
	if err != nil {
		return nil, err
	}
	request.Totals, request.Order, request.Offset, request.Limit = false, "", 0, api.MaxSearchRows
	page, err := e.Search(e.ctx, request)
	if err != nil {
		return nil, err
	}
	e.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	e.w.Header().Set("Content-Disposition", `attachment; filename="jobs.csv"`)
	out, lines := csv.NewWriter(e.w), [][]string{strings.Fields(csvHeader)}
	for {
		for i := range page.Rows {
			lines = append(lines, csvRow(&page.Rows[i]))
		}
		e.allowWrite()
		if err = out.WriteAll(lines); err == nil && page.Next == "" {
			return nil, nil
		} else if request.After, lines = page.Next, nil; err == nil {
			page, err = e.Search(e.ctx, request)
		}
		if err != nil {
			panic(http.ErrAbortHandler) // A file that just ended would look whole.
		}
	}
}

const csvHeader = "job name user account partition state exit_code submit_time start_time end_time nodes cpus gpus cpu_hours gpu_hours"

func csvRow(r *api.SearchRow) []string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	hours := func(h float64) string { return strconv.FormatFloat(h, 'f', 4, 64) }
	moment := func(unix int64) string {
		if unix == 0 {
			return ""
		}
		return time.Unix(unix, 0).UTC().Format(time.RFC3339)
	}
	text := spreadsheetText
	return []string{
		r.Label, text(r.Name), text(r.User), text(r.Account), text(r.Partition), text(r.State), number(r.ExitCode),
		moment(r.SubmitTime), moment(r.StartTime), moment(r.EndTime), number(r.Nodes), number(r.CPUs), number(r.GPUs), hours(r.CPUHours), hours(r.GPUHours),
	}
}

// spreadsheetText puts an apostrophe before what a spreadsheet would take for a formula.
func spreadsheetText(text string) string {
	if start := strings.TrimLeft(text, " "); start != "" && strings.ContainsAny(start[:1], "=+-@\t\r\n") {
		return "'" + text
	}
	return text
}
