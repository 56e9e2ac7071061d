package front

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Limits on a request's body.
const (
	MaxBodyBytes = api.MaxMessageBytes
	// LargeBodyBytes is the size from which a request waits for room.
	LargeBodyBytes = 64 << 10
	bodyTimeout    = time.Minute
	// WriteTimeout is how long a client may take over one piece of an answer.
	WriteTimeout = 30 * time.Second
)

// Body reads a request's whole body, less a byte order mark.
func (c *Caller) Body(w http.ResponseWriter, r *http.Request, maxBytes int64) ([]byte, error) {
	tooLarge := func() error {
		return Errorf(http.StatusRequestEntityTooLarge, "The body may have at most %d bytes", maxBytes)
	}
	if r.ContentLength > maxBytes {
		return nil, tooLarge()
	}
	// A deadline that stayed would cancel the request's context when it passed.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	limited := http.MaxBytesReader(w, r.Body, maxBytes)
	body, err := io.ReadAll(io.LimitReader(limited, LargeBodyBytes))
	if err == nil && len(body) == LargeBodyBytes {
		c.AwaitRoom()
		_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), limited))
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, tooLarge()
	case err != nil:
		return nil, Errorf(http.StatusBadRequest, "The body could not be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return bytes.TrimPrefix(body, []byte("\ufeff")), nil
}
