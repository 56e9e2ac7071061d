// Package workbench serves the web pages, and the API under /sluice/v1 that they use.
package workbench

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

//go:embed pages
var embedded embed.FS

// contentPolicy lets a page load nothing from elsewhere, run no script that is not a file of ours, and be framed by nobody.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

const logInPattern = "POST /sluice/v1/session"

// exchange is one request to the API.
type exchange struct {
	*front.Caller
	ctx  context.Context
	door *front.Front
	w    http.ResponseWriter
	r    *http.Request
}

// New returns the handler for every path that is not Slurm's.
func New(door *front.Front) http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*exchange) (any, error){
		"GET /sluice/v1/me":             (*exchange).me,
		logInPattern:                    (*exchange).logIn,
		"POST /sluice/v1/token/renew":   (*exchange).renew,
		"POST /sluice/v1/token/revoke":  (*exchange).revoke,
		"POST /sluice/v1/call/{op}":     (*exchange).relay,
		"GET /sluice/v1/accounting":     (*exchange).search,
		"GET /sluice/v1/accounting.csv": (*exchange).export,
		"POST /sluice/v1/script":        (*exchange).submitScript,
		"POST /sluice/v1/runs":          (*exchange).generate,
		"GET /sluice/v1/runs/{run}":     (*exchange).outcome,
		"POST /sluice/v1/glideins":      (*exchange).startPool,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			(&exchange{ctx: r.Context(), door: door, w: w, r: r}).serve(answer)
		})
	}
	mux.Handle("GET /", pages())
	return mux
}

func pages() http.Handler {
	files, _ := fs.Sub(embedded, "pages") // The name is valid.
	server := http.FileServerFS(files)
	// Embedded files have no times, so one tag stands for them all.
	tag := `"` + rand.Text() + `"`
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		server.ServeHTTP(w, r)
	})
}

// serve sends what answer returns as JSON, unless that is nil because it has sent something itself.
func (e *exchange) serve(answer func(*exchange) (any, error)) {
	e.w.Header().Set("Cache-Control", "no-store")
	var reply any
	var err error
	identify := e.door.Identify
	if e.r.Pattern == logInPattern {
		identify = e.door.IdentifyByLink
	}
	if e.Caller, err = identify(e.r); err == nil {
		defer e.Done()
		reply, err = answer(e)
	}
	status := http.StatusOK
	if err != nil {
		status, reply = front.Status(err), api.Refusal{Error: refusalOf(err)}
	}
	if reply != nil {
		e.w.Header().Set("Content-Type", "application/json")
		e.allowWrite()
		e.w.WriteHeader(status)
		_ = json.NewEncoder(e.w).Encode(rpc.WithEmptyLists(reply)) // The client has gone.
	}
}

func (e *exchange) allowWrite() {
	_ = http.NewResponseController(e.w).SetWriteDeadline(time.Now().Add(front.WriteTimeout)) // Every server of net/http can.
}

func refusalOf(err error) *api.Error {
	refusal := &api.Error{Code: api.CodeBadRequest, Message: err.Error()}
	switch status := front.Status(err); {
	case errors.As(err, &refusal):
	case status == http.StatusUnauthorized:
		refusal.Code = api.CodeAccessDenied
	case status >= http.StatusTooManyRequests:
		refusal.Code = api.CodeUnavailable
	}
	return refusal
}

// read decodes a body as the bus's services would, with their limits.
func (e *exchange) read(into rpc.Message) error {
	body, err := e.Body(e.w, e.r, front.MaxBodyBytes)
	if err != nil {
		return err
	}
	return rpc.DecodeRequest(body, into)
}
