package restd

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheDescriptionInYAMLIsMadeOnce(t *testing.T) {
	s, r := New(nil), httptest.NewRequest(http.MethodGet, "/openapi.yaml", nil)
	allocations := testing.AllocsPerRun(1, func() {
		w := httptest.NewRecorder()
		if err := s.describe(newRecipient(w, r), r); err != nil || !strings.Contains(w.Body.String(), "openapi: 3.0.3") {
			t.Fatalf("got %.100s, %v", w.Body, err)
		}
	})
	if allocations > 1000 {
		t.Errorf("a second request took %.0f allocations", allocations)
	}
}
