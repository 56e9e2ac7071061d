package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const submission = `{"script": "#!/bin/sh\ntrue", "job": {"hold": true, "current_working_directory": "/", "standard_output": "/dev/null", "environment": {"PATH": "/bin"}}}`

// submit writes the same bytes on plain sockets. An http.Client would take a third of the cores that it shares with the server.
func submit() error {
	group, ctx := errgroup.WithContext(context.Background())
	request, err := newRequest(ctx, http.MethodPost, "job/submit", submission)
	if err != nil {
		return err
	}
	if request.URL.Scheme != "http" {
		return errors.New("submit takes only an http:// address")
	}
	var encoded bytes.Buffer
	if err := request.Write(&encoded); err != nil {
		return err
	}
	var taken atomic.Int64
	began := time.Now()
	for range *clients {
		group.Go(func() (err error) {
			var l line
			defer l.close()
			for err == nil && ctx.Err() == nil && taken.Add(1) <= int64(*jobs) {
				err = l.exchange(request, encoded.Bytes())
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("rest_submit_rate %.0f jobs/s\n", float64(*jobs)/time.Since(began).Seconds())
	return nil
}

// line is one client's connection, which is kept for as long as the server allows.
type line struct {
	conn   net.Conn
	reader *bufio.Reader
}

func (l *line) exchange(request *http.Request, encoded []byte) (err error) {
	if l.conn == nil {
		if l.conn, err = net.DialTimeout("tcp", request.URL.Host, web.Timeout); err != nil {
			return err
		}
		l.reader = bufio.NewReader(l.conn)
	}
	if err := l.conn.SetDeadline(time.Now().Add(web.Timeout)); err != nil {
		return err
	}
	if _, err := l.conn.Write(encoded); err != nil {
		return err
	}
	response, err := http.ReadResponse(l.reader, request)
	if err != nil {
		return err
	}
	_, err = drain(response)
	if err = errors.Join(err, response.Body.Close()); response.Close {
		l.close()
	}
	return err
}

func (l *line) close() {
	if l.conn != nil {
		_ = l.conn.Close()
		l.conn = nil
	}
}
