package gate_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/pass"
)

// BenchmarkConnect has both ends of a TLS handshake, and the auth callout that only a player needs.
func BenchmarkConnect(b *testing.B) {
	s := embedded(b)
	b.Run("registry", func(b *testing.B) {
		for b.Loop() {
			must(s.dial(s.node.Login())).Close()
		}
	})
	b.Run("player", func(b *testing.B) {
		key := must(pass.ReadKey(string(s.folder) + "/pass.key"))
		for i := 0; b.Loop(); i++ {
			must(s.dial(access.Token(must(pass.Pass{Player: strconv.Itoa(i)}.Sign(key, pass.MaxLife))))).Close()
		}
	})
}

// BenchmarkServerToken is what each allocation to a managed fleet adds on a secured registry.
func BenchmarkServerToken(b *testing.B) {
	key := newSite(b).node.ServerKey
	for b.Loop() {
		must(access.Scope{Datacenter: "oregon", Queue: "duel", Match: "m4q3t3nbqs7c5k2", Allocated: true}.Issue(key, time.Hour))
	}
}
