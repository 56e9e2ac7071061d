package credential

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

const (
	authorityYears = 30
	// Each rotation renews the bus's certificate.
	certificateYears = 5
	// clockAllowance lets a machine whose clock is behind accept a new certificate.
	clockAllowance = 24 * time.Hour
)

// keyPair is a certificate and its private key, in PEM.
type keyPair struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key"`

	once   sync.Once
	parsed tls.Certificate
	err    error
}

func (p *keyPair) parse() (*tls.Certificate, error) {
	p.once.Do(func() { p.parsed, p.err = tls.X509KeyPair([]byte(p.Certificate), []byte(p.Key)) })
	return &p.parsed, p.err
}

func newAuthority() (*keyPair, error) {
	return certify(&x509.Certificate{
		// The name differs between clusters, so that another's certificate is plainly of an unknown authority.
		Subject:  pkix.Name{CommonName: "Sluice cluster " + rand.Text()[:8]},
		NotAfter: time.Now().AddDate(authorityYears, 0, 0),
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}, nil)
}

// newBusCertificate is good for every server, and for both ends of a route. The authority signs
// nothing else, so holding it is what makes one a member of the bus.
func newBusCertificate(ca *keyPair, servers []Server) (*keyPair, error) {
	signer, err := ca.parse()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Sluice bus"},
		NotAfter:    time.Now().AddDate(certificateYears, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, server := range servers {
		if ip := net.ParseIP(server.Host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, server.Host)
		}
	}
	return certify(template, signer)
}

// certify makes a key, and has signer sign it. With no signer it signs itself.
func certify(template *x509.Certificate, signer *tls.Certificate) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockAllowance)
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return &keyPair{
		Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		Key:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
	}, err
}
