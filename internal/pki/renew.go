package pki

import (
	"crypto"
	"crypto/tls"
	"encoding/pem"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// Due reports whether what was issued at some time is to be renewed: at half of its life, or once the clock was set back.
func Due(issued time.Time, lifetime time.Duration, now time.Time) bool {
	// Others judge a certificate by the wall clock, which also runs during a suspend.
	age := now.Round(0).Sub(issued)

	return age < 0 || age >= lifetime/2
}

// Serving is a server's certificate that renews itself, for a key that stays.
type Serving struct {
	Authority *Authority
	Leaf      Leaf
	Key       crypto.Signer
	Clock     clock.PassiveClock

	mutex   sync.Mutex
	issued  time.Time
	current *tls.Certificate
}

// Certificate is for tls.Config's GetCertificate.
func (s *Serving) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if now := s.Clock.Now(); s.current == nil || Due(s.issued, s.Leaf.Lifetime, now) {
		signed, err := s.Authority.Sign(s.Leaf, s.Key.Public(), now)
		if err != nil {
			return nil, err
		}

		block, _ := pem.Decode(signed)
		s.issued, s.current = now, &tls.Certificate{Certificate: [][]byte{block.Bytes}, PrivateKey: s.Key}
	}

	return s.current, nil
}
