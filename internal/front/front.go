// Package front is the door through which HTTP clients reach the cluster. It finds out who is calling, and
// gives the handler that user's own connection to the bus, so a handler can do nothing that its caller could not.
package front

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/admission"
	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// The headers of Slurm's REST API.
const (
	HeaderToken = "X-SLURM-USER-TOKEN"
	HeaderUser  = "X-SLURM-USER-NAME"
)

const (
	// maxRequests bounds what one user has in progress.
	maxRequests = 512
	// maxHeavyRequests is the same for those that can take a hundred megabytes each. The others wait.
	maxHeavyRequests = 8
	// idleTimeout is how long a user's connection to the bus is kept.
	idleTimeout = time.Minute
)

// Front is safe for concurrent use.
type Front struct {
	Gate *admission.Gate
	// Connect returns a client that acts as a user.
	Connect func(user string) (*client.Client, error)
	// Denied takes the news of a failed login.
	Denied func(denial.Denial)

	mu    sync.Mutex
	lines map[string]*line
}

// line is the connection that one user's requests share.
type line struct {
	*client.Client
	convoys  convoys
	requests int
	heavy    chan struct{}
	idle     *time.Timer
}

// Error is a failure that has an HTTP status of its own.
type Error struct {
	Status int
	Text   string
}

func (e *Error) Error() string { return e.Text }

// Errorf makes an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{status, fmt.Sprintf(format, args...)}
}

// Caller is who sent a request. Call Done when that has been answered.
type Caller struct {
	*client.Client
	// Pass is the token that was shown. Behind a proxy it is the proxy's, and not the user's.
	Pass admission.Pass
	Host string

	front *Front
	held  []*line
	heavy bool
}

// Identify checks a request's token.
func (f *Front) Identify(r *http.Request) (*Caller, error) { return f.identify(r, f.Gate.Admit) }

// IdentifyByLink is Identify for the token of a login link.
func (f *Front) IdentifyByLink(r *http.Request) (*Caller, error) {
	return f.identify(r, f.Gate.AdmitLink)
}

func (f *Front) identify(r *http.Request, admit func(context.Context, string) (admission.Pass, error)) (*Caller, error) {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	token := tokenOf(r)
	if token == "" {
		return nil, Errorf(http.StatusUnauthorized, "The request has no token: send one as %s, or as a Bearer", HeaderToken)
	}
	pass, err := admit(r.Context(), token)
	user := cmp.Or(r.Header.Get(HeaderUser), pass.User)
	if err == nil && !mayActAs(&pass, pass.User, user) {
		err = &admission.Refusal{Claimed: pass.User, Reason: "its token was another user's"}
	}
	if refusal := new(admission.Refusal); errors.As(err, &refusal) {
		f.Denied(denial.Denial{Host: host, User: refusal.Claimed, Reason: refusal.Reason})
		return nil, Errorf(http.StatusUnauthorized, "The request was refused: %s", refusal.Reason)
	} else if err != nil {
		return nil, Errorf(http.StatusServiceUnavailable, "The token cannot be checked just now: %v", err)
	}
	c := &Caller{Pass: pass, Host: host, front: f}
	c.Client, err = c.hold(user)
	return c, err
}

func tokenOf(r *http.Request) string {
	if token := r.Header.Get(HeaderToken); token != "" {
		return token
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// mayActAs lets root and SlurmUser speak for anyone, which is how an authenticating proxy works in Slurm.
func mayActAs(pass *admission.Pass, user, other string) bool {
	return user == other || slices.Contains(pass.Config.Admins, user)
}

// As returns another user's client, to those who could get that user's token. No name is the caller.
func (c *Caller) As(user string) (*client.Client, error) {
	if user == "" {
		return c.Client, nil
	}
	if !mayActAs(&c.Pass, c.User(), user) {
		return nil, api.ErrAccessDenied.WithDetail("only root and SlurmUser may act as another user")
	}
	return c.hold(user)
}

func (c *Caller) hold(user string) (*client.Client, error) {
	f := c.front
	f.mu.Lock()
	defer f.mu.Unlock()
	l := f.lines[user]
	if l == nil {
		conn, err := f.Connect(user)
		if err != nil {
			return nil, err
		}
		l = &line{Client: conn, convoys: convoys{send: conn.Submit}, heavy: make(chan struct{}, maxHeavyRequests)}
		l.idle = time.AfterFunc(idleTimeout, func() { f.retire(l) })
		if f.lines == nil {
			f.lines = map[string]*line{}
		}
		f.lines[user] = l
	}
	if l.requests >= maxRequests {
		return nil, Errorf(http.StatusTooManyRequests, "A user may have %d requests in progress", maxRequests)
	}
	l.requests, c.held = l.requests+1, append(c.held, l)
	return l.Client, nil
}

// AwaitRoom is for a request that is about to take much memory. It has one of its user's few places until Done.
func (c *Caller) AwaitRoom() {
	if !c.heavy {
		c.held[0].heavy <- struct{}{}
		c.heavy = true
	}
}

// Done ends the caller's use of their clients.
func (c *Caller) Done() {
	if c.heavy {
		<-c.held[0].heavy
	}
	c.front.mu.Lock()
	defer c.front.mu.Unlock()
	for _, l := range c.held {
		l.requests--
		l.idle.Reset(idleTimeout)
	}
}

func (f *Front) retire(l *line) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.requests == 0 && f.lines[l.User()] == l {
		delete(f.lines, l.User())
		l.Close()
	}
}

// Status is the HTTP status that suits an error.
func Status(err error) int {
	var (
		own     *Error
		refusal *api.Error
	)
	switch {
	case errors.As(err, &own):
		return own.Status
	case errors.Is(err, client.ErrUnreachable):
		return http.StatusBadGateway
	case !errors.As(err, &refusal):
		return http.StatusInternalServerError
	}
	return cmp.Or(map[api.Code]int{
		api.CodeBadRequest: http.StatusBadRequest, api.CodeTooLarge: http.StatusRequestEntityTooLarge, api.CodeAccessDenied: http.StatusForbidden,
		api.CodeInvalidJobID: http.StatusNotFound, api.CodeInternal: http.StatusInternalServerError, api.CodeInUse: http.StatusConflict,
		api.CodeUnavailable: http.StatusServiceUnavailable, api.CodeNoAccounting: http.StatusServiceUnavailable,
	}[refusal.Code], http.StatusUnprocessableEntity)
}
