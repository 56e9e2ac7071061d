package clustertest

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/buger/jsonparser"

	"github.com/sluice-hpc/sluice/tools/client"
)

// Conf writes a slurm.conf, and returns its path.
func Conf(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(SharedDir(t), "slurm.conf")
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Client connects the Go library until the test ends.
func (c *Cluster) Client(options ...client.Option) *client.Client {
	c.t.Helper()
	conn, err := client.Connect(c.t.Context(), append(options, client.WithEnv(c.Getenv), client.WithRetry(time.Minute))...)
	check(c.t, err)
	c.t.Cleanup(conn.Close)
	return conn
}

// Token is what "scontrol token" gives with these arguments.
func (c *Cluster) Token(args ...string) string {
	c.t.Helper()
	return strings.TrimPrefix(c.Run("scontrol", append([]string{"token"}, args...)...), "SLURM_JWT=")
}

// Reply is an answer over HTTP.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// HTTP sends a request such as "GET /openapi/v3" to the gateway. headers are names and values in turn.
func (c *Cluster) HTTP(token, request, body string, headers ...string) Reply {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.Getenv("SLURMRESTD_URL")+path, strings.NewReader(body))
	check(c.t, err)
	r.Header.Set("X-SLURM-USER-TOKEN", token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	check(c.t, err)
	text, err := io.ReadAll(response.Body)
	check(c.t, errors.Join(err, response.Body.Close()))
	return Reply{response.StatusCode, response.Header, string(text)}
}

// At returns the part of a JSON body that some keys and "[index]"es lead to, or "" if there is none. A string is unquoted.
func (r Reply) At(path ...string) string {
	value, kind, _, _ := jsonparser.Get([]byte(r.Body), path...)
	if kind == jsonparser.String {
		text, _ := jsonparser.ParseString(value) // One that is invalid comes out empty.
		return text
	}
	return string(value)
}

// Await repeats a check until it holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
