package gate

import (
	"crypto/ed25519"

	"github.com/nats-io/nkeys"
)

// A signer is a key pair that derives its keys from their seed once. Left to itself,
// nkeys does so at each use, which takes longer than the signature.
type signer struct {
	nkeys.KeyPair
	public  string
	private ed25519.PrivateKey
}

// newSigner leaves alone a pair that does not show its seed, such as one kept in hardware.
func newSigner(pair nkeys.KeyPair) nkeys.KeyPair {
	seed, _ := pair.Seed()
	_, raw, err := nkeys.DecodeSeed(seed)
	if err != nil {
		return pair
	}
	public, _ := pair.PublicKey() // it has a seed
	return &signer{pair, public, ed25519.NewKeyFromSeed(raw)}
}

func (s *signer) PublicKey() (string, error)        { return s.public, nil }
func (s *signer) Sign(input []byte) ([]byte, error) { return ed25519.Sign(s.private, input), nil }
