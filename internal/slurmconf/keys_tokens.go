package slurmconf

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func tokenKeys() []key {
	option := func(name, does string, parse func(string) (string, error), field func(*api.TokenRules) *string) key {
		return honoured(name, does, to(parse, func(t *target, v string) { *field(&t.cfg.Tokens) = v }))
	}
	return []key{listOf("AuthAltParameters",
		[]key{
			option("jwt_key", "A file whose bytes are a secret for [HS256 tokens](tokens.md), beside the cluster's own", keyPath,
				func(r *api.TokenRules) *string { return &r.KeyFile }),
			option("jwks", "A file or an https URL with public keys for RS256 tokens", keySource, func(r *api.TokenRules) *string { return &r.JWKS }),
			option("userclaimfield", "The claim that names the user in such tokens", anyText, func(r *api.TokenRules) *string { return &r.UserClaim }),
			option("issuer", "The `iss` that an RS256 token must have", anyText, func(r *api.TokenRules) *string { return &r.Issuer }),
			option("audience", "An `aud` that an RS256 token must have", anyText, func(r *api.TokenRules) *string { return &r.Audience }),
			honoured("max_token_lifespan", "Seconds for which any token lasts at most, with its renewals",
				to(between[int64](1, 1<<31), func(t *target, v int64) { t.cfg.Tokens.MaxLifespan = v })),
		},
		unsupported("Any user may have a token", texts("disable_token_creation")),
		unsupported("Users and their groups are looked up on the cluster's machines", texts("use_jwt_client_ids use_jwt_client_ids_only")),
	).retired()}
}

func keyPath(text string) (string, error) {
	if !filepath.IsAbs(text) {
		return "", fmt.Errorf("expected an absolute path, and not %.60q", text)
	}
	return text, nil
}

// keySource refuses a URL on the way to which anyone could put in keys of their own.
func keySource(text string) (string, error) {
	if !strings.Contains(text, "://") {
		return keyPath(text)
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "https" && (address.Scheme != "http" || !busdial.IsLoopback(address.Hostname())) {
		return "", fmt.Errorf("expected a path or an https URL, and not %.60q", text)
	}
	return text, nil
}
