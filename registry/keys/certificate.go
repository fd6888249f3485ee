package keys

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	year   = 365 * 24 * time.Hour
	caLife = 10 * year
	// CertificateLife is how long a node's certificate lasts.
	CertificateLife = 2 * year

	// nodeName is on every node's certificate. Nodes know each other by it, so
	// that the cluster's own addresses need not be there.
	nodeName = "node.caucus.internal"
)

var hostPattern = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		if net.ParseIP(host) == nil && !hostPattern.MatchString(host) {
			return fmt.Errorf("%q is not a host's name or IP address; leave out any scheme and port", host)
		}
	}
	return nil
}

func (f Folder) makeCA() error {
	ca := template("Caucus certificate authority", caLife)
	ca.IsCA, ca.MaxPathLenZero, ca.KeyUsage = true, true, x509.KeyUsageCertSign
	return certify(ca, nil, f.path(caKeyFile), f.CA(), Folder(f.Node()).CA())
}

// Certify gives the nodes a new certificate, for these hosts and for loopback, and the gateways too if they have keys.
func (f Folder) Certify(hosts []string) error {
	if err := checkHosts(hosts); err != nil {
		return err
	}
	hosts = slices.Concat(hosts, []string{"localhost", "127.0.0.1", "::1", nodeName})
	err := f.certifyIn(Folder(f.Node()), "Caucus node", hosts, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
	if err == nil && Folder(f.Gateway()).has(gatewayTokenFile) {
		err = f.certifyGateway(hosts)
	}
	return err
}

// certifyGateway leaves out the name that the dialling end of a route asks for, and the use that the other end does.
func (f Folder) certifyGateway(hosts []string) error {
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return strings.EqualFold(host, nodeName) })
	return f.certifyIn(Folder(f.Gateway()), "Caucus gateway", hosts, x509.ExtKeyUsageServerAuth)
}

func (f Folder) certifyIn(holder Folder, name string, hosts []string, uses ...x509.ExtKeyUsage) error {
	ca, err := tls.LoadX509KeyPair(f.CA(), f.path(caKeyFile))
	if err != nil {
		return err
	}
	c := template(name, CertificateLife)
	c.KeyUsage, c.ExtKeyUsage = x509.KeyUsageDigitalSignature, uses
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			c.IPAddresses = append(c.IPAddresses, ip)
		} else {
			c.DNSNames = append(c.DNSNames, host)
		}
	}
	return certify(c, &ca, holder.path(tlsKeyFile), holder.path(certificateFile))
}

func template(name string, life time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, BasicConstraintsValid: true,
		NotBefore: now.Add(-24 * time.Hour), NotAfter: now.Add(life), // players' clocks are often wrong
	}
}

// certify writes a new key and its certificate, which without a signer signs
// itself. The key is P-256, because browsers take no Ed25519 in TLS.
func certify(c *x509.Certificate, signer *tls.Certificate, keyPath string, paths ...string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: c, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, c, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return err
	}
	err = writeKey(keyPath, key)
	for _, path := range paths {
		err = errors.Join(err, writePEM(path, "CERTIFICATE", der, public))
	}
	return err
}
