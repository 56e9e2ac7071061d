package front

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sluice-hpc/sluice/tools/client"
)

func TestOnlyAFewOfAUsersLargeBodiesAreHeldAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &Front{Connect: func(user string) (*client.Client, error) { return client.Offline(user, nil), nil }}
		read := make(chan *Caller, 3*maxHeavyRequests)
		post := func(user string, size int) {
			c, text := &Caller{front: f}, strings.Repeat("x", size)
			if _, err := c.hold(user); err != nil {
				t.Error(err)
			}
			body, err := c.Body(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(text)), MaxBodyBytes)
			if err != nil || string(body) != text {
				t.Errorf("got %d bytes of %d: %v", len(body), size, err)
			}
			read <- c
		}
		for range maxHeavyRequests + 1 {
			go post("ann", 2*LargeBodyBytes)
		}
		if synctest.Wait(); len(read) != maxHeavyRequests {
			t.Fatalf("%d large bodies were read", len(read))
		}
		post("ann", 100)
		post("bob", LargeBodyBytes)
		for range maxHeavyRequests + 3 {
			(<-read).Done()
		}
	})
}
