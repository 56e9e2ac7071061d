package admission

import (
	"bytes"
	"context"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	maxKeySetBytes = 1 << 20
	minSecretBytes = 16
	fetchTimeout   = 3 * time.Second
	// A file is read again after fileAge and a URL after urlAge. A token with an unknown key brings
	// that forward to fileAge, so a new key works at once and forged tokens cause little traffic.
	fileAge = time.Second
	urlAge  = 5 * time.Minute
)

// siteKeys checks the tokens that a site signs itself.
type siteKeys struct {
	secret source[[]byte]
	public source[jose.JSONWebKeySet]
}

// verify ties each algorithm to its own kind of key, so that a public key can never serve as a secret.
func (s *siteKeys) verify(ctx context.Context, token string, rules *api.TokenRules) (user string, err error) {
	claims := jwt.MapClaims{}
	parsed, err := jwt.ParseWithClaims(token, claims, func(t *jwt.Token) (any, error) {
		if t.Method == jwt.SigningMethodHS256 {
			return s.secretFor(rules.KeyFile)
		}
		id, _ := t.Header["kid"].(string)
		return s.publicFor(ctx, rules.JWKS, id)
	}, jwt.WithValidMethods([]string{"HS256", "RS256"}), jwt.WithExpirationRequired())
	if err == nil && parsed.Method == jwt.SigningMethodRS256 {
		options := []jwt.ParserOption{jwt.WithIssuer(rules.Issuer)}
		if rules.Audience != "" {
			options = append(options, jwt.WithAudience(rules.Audience))
		}
		err = jwt.NewValidator(options...).Validate(claims)
	}
	if err != nil {
		return "", err
	}
	return userIn(claims, rules)
}

func (s *siteKeys) secretFor(path string) ([]byte, error) {
	secret := s.secret.get(path, fileAge, func() ([]byte, error) {
		secret, err := identity.ReadSecretFile(path)
		if err == nil && len(secret) < minSecretBytes {
			err = fmt.Errorf("%s has %d bytes, and a secret needs %d", path, len(secret), minSecretBytes)
		}
		return secret, err
	})
	if secret == nil {
		return nil, jwt.ErrTokenSignatureInvalid
	}
	return secret, nil
}

func (s *siteKeys) publicFor(ctx context.Context, place, id string) (keys jwt.VerificationKeySet, err error) {
	ages := []time.Duration{fileAge}
	if isURL(place) {
		ages = []time.Duration{urlAge, fileAge}
	}
	for _, age := range ages {
		set := s.public.get(place, age, func() (jose.JSONWebKeySet, error) { return readKeySet(ctx, place) })
		for _, key := range set.Keys {
			if public, isRSA := key.Key.(*rsa.PublicKey); isRSA && key.Use != "enc" && (id == "" || id == key.KeyID) {
				keys.Keys = append(keys.Keys, public)
			}
		}
		if len(keys.Keys) > 0 {
			return keys, nil
		}
	}
	return keys, jwt.ErrTokenUnverifiable
}

func isURL(place string) bool { return strings.Contains(place, "://") }

// readKeySet passes over keys of kinds that it does not know, as RFC 7517 asks.
func readKeySet(ctx context.Context, place string) (set jose.JSONWebKeySet, err error) {
	var text string
	if isURL(place) {
		text, err = fetch(ctx, place)
	} else {
		text, err = bounded.ReadFile(place, maxKeySetBytes)
	}
	if err != nil {
		return set, err
	}
	var file struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(bytes.TrimPrefix([]byte(text), []byte("\ufeff")), &file); err != nil {
		return set, err
	}
	for _, raw := range file.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil {
			set.Keys = append(set.Keys, key)
		}
	}
	return set, nil
}

func fetch(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	// A redirect could lead to plain HTTP.
	direct := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := direct.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the answer was %s", response.Status)
	}
	return bounded.Read(response.Body, maxKeySetBytes)
}

// source keeps what was last read from a place, also while that cannot be read.
type source[T any] struct {
	mu      sync.Mutex
	place   string
	value   T
	tried   time.Time
	trouble string
}

func (s *source[T]) get(place string, maxAge time.Duration, read func() (T, error)) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if place != s.place {
		s.place, s.value, s.tried = place, *new(T), time.Time{}
	}
	if place == "" || time.Since(s.tried) < maxAge {
		return s.value
	}
	value, err := read()
	if s.tried = time.Now(); err == nil {
		s.value, s.trouble = value, ""
	} else if err.Error() != s.trouble {
		s.trouble = err.Error()
		slog.Warn("cannot read the keys for tokens; any that were read before stay in use", "from", place, "error", err)
	}
	return s.value
}
