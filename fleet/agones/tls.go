package agones

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
)

// clientTLS reads the config's files for each connection, and once now so that a bad one is an error.
// host is the allocator's.
func clientTLS(config Config, host string) (*tls.Config, error) {
	secure := &tls.Config{
		ServerName: config.ServerName,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
			return &pair, err
		},
	}
	if _, err := secure.GetClientCertificate(nil); err != nil {
		return nil, fmt.Errorf("client certificate: %w", err)
	}
	switch {
	case config.PinFile != "" && (config.CAFile != "" || config.ServerName != ""):
		return nil, errors.New("a pinned certificate needs neither an authority nor a name")
	case config.PinFile != "":
		secure.InsecureSkipVerify = true // the pin takes the place of the usual check
		secure.VerifyConnection = func(state tls.ConnectionState) error { return checkPin(config.PinFile, state.PeerCertificates[0]) }
		_, err := readCertificates(config.PinFile)
		return secure, err
	case config.CAFile != "":
		secure.InsecureSkipVerify = true // the usual check has its authorities for good, so it is made here
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			return checkChain(config.CAFile, cmp.Or(config.ServerName, host), state.PeerCertificates)
		}
		_, err := readCertificates(config.CAFile)
		return secure, err
	}
	return secure, nil
}

func checkChain(path, name string, shown []*x509.Certificate) error {
	authorities, err := readCertificates(path)
	if err != nil {
		return err
	}
	if _, err := shown[0].Verify(x509.VerifyOptions{DNSName: name, Roots: poolOf(authorities), Intermediates: poolOf(shown[1:])}); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: shown, Err: err}
	}
	return nil
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

func checkPin(path string, shown *x509.Certificate) error {
	pinned, err := readCertificates(path)
	if err == nil && !slices.ContainsFunc(pinned, shown.Equal) {
		err = fmt.Errorf("its certificate is not the one in %s", path)
	}
	return err
}

func readCertificates(path string) (certificates []*x509.Certificate, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	if len(certificates) == 0 {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return certificates, nil
}
