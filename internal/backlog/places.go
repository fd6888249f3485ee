package backlog

import "sync"

// Places bound the requests that are being served at once. As in a [Queue], a sender may take another only
// while it has fewer than are left, so however many ask, they leave room for a newcomer.
type Places struct {
	mu    sync.Mutex
	free  int
	taken map[string]int // by sender
}

// NewPlaces returns twice as many as a lone sender is to have.
func NewPlaces(forOne int) *Places {
	return &Places{free: 2 * forOne, taken: map[string]int{}}
}

// Take reports whether there was a place for the sender, which must then leave it.
func (p *Places) Take(sender string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taken[sender] >= p.free {
		return false
	}
	p.taken[sender]++
	p.free--
	return true
}

// Leave gives back one of the sender's.
func (p *Places) Leave(sender string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free++
	if p.taken[sender]--; p.taken[sender] == 0 {
		delete(p.taken, sender)
	}
}
