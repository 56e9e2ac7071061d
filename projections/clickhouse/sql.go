package clickhouse

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxResultBytes still fits in a message when a JSON reply has quoted every row once more.
const maxResultBytes = api.MaxMessageBytes/2 - 256<<10

// Query runs an administrator's query, read-only. A fault in the query is an *api.Error.
func (db *DB) Query(ctx context.Context, query string) (*api.SQLReply, error) {
	// A statement such as USE changes its session, so the connection is not shared.
	options := db.options
	conn, err := ch.Open(&options)
	if err != nil {
		return nil, err
	}
	defer conn.Close() //nolint:errcheck // nothing was written
	if err := conn.Ping(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := conn.Query(ch.Context(ctx, ch.WithSettings(ch.Settings{"readonly": 1})), query)
	if err != nil {
		return nil, queryFault(err)
	}
	reply, err := readResult(rows)
	cancel() // or Close would read a refused result to its end
	_ = rows.Close()
	if err != nil {
		return nil, queryFault(err)
	}
	return reply, nil
}

func queryFault(err error) error {
	var refusal *api.Error
	var exception *ch.Exception
	switch {
	case errors.As(err, &refusal):
		return err
	case errors.As(err, &exception):
		return api.Errorf(api.CodeBadRequest, "%s", strings.TrimSpace(exception.Message))
	}
	return api.Errorf(api.CodeBadRequest, "The query gave no readable result: %v", err)
}

func readResult(rows driver.Rows) (*api.SQLReply, error) {
	reply := &api.SQLReply{}
	types := rows.ColumnTypes()
	for _, column := range types {
		reply.Columns = append(reply.Columns, api.SQLColumn{Name: column.Name(), Type: column.DatabaseTypeName()})
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	size := 0
	for scan := range scanners(rows) {
		cells := make([]any, len(types))
		for i, column := range types {
			cells[i] = newCell(column)
		}
		if err := scan(cells...); errors.Is(err, sql.ErrNoRows) {
			break
		} else if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			cells[i] = plain(reflect.ValueOf(cell), layoutOf(types[i].DatabaseTypeName()))
		}
		if err := encoder.Encode(cells); err != nil {
			return nil, err
		}
		if size += line.Len(); size > maxResultBytes {
			return nil, api.Errorf(api.CodeTooLarge, "The result is over %d bytes after %d rows: add a LIMIT, or use the analyst login",
				maxResultBytes, len(reply.Rows))
		}
		reply.Rows = append(reply.Rows, strings.TrimSuffix(line.String(), "\n"))
		line.Reset()
	}
	return reply, rows.Err()
}

// scanners yields a way to read each row, and last the row of WITH TOTALS, which may be missing.
func scanners(rows driver.Rows) iter.Seq[func(...any) error] {
	return func(yield func(func(...any) error) bool) {
		for rows.Next() {
			if !yield(rows.Scan) {
				return
			}
		}
		yield(rows.Totals)
	}
}

func newCell(column driver.ColumnType) any {
	if column.ScanType() == nil {
		return new(any)
	}
	return reflect.New(column.ScanType()).Interface()
}

func layoutOf(sqlType string) string {
	if strings.Contains(sqlType, "Date") && !strings.Contains(sqlType, "DateTime") {
		return time.DateOnly
	}
	return time.DateTime + ".999999999"
}

// plain turns a scanned value into one that JSON can hold, and that reads as ClickHouse prints it.
func plain(v reflect.Value, timeLayout string) any {
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil() {
		return nil
	}
	switch value := v.Interface().(type) {
	case *time.Time:
		return value.Format(timeLayout)
	case time.Time:
		return value.Format(timeLayout)
	case json.Marshaler:
		return value
	case fmt.Stringer:
		return value.String()
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return plain(v.Elem(), timeLayout)
	case reflect.Float32, reflect.Float64:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return nil
		}
	case reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = plain(v.Index(i), timeLayout)
		}
		return list
	case reflect.Map:
		object := make(map[string]any, v.Len())
		for name, member := range v.Seq2() {
			object[fmt.Sprint(plain(name, timeLayout))] = plain(member, timeLayout)
		}
		return object
	}
	return v.Interface()
}
