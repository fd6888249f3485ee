package journal

import (
	"fmt"
	"time"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
)

// An audit checks the promises against what players and fleets were told.
type audit struct {
	broken       error
	acknowledged map[string]time.Duration // when each ticket first was
	outcomes     map[string]string        // as heard, by ticket
	decisions    map[string]string        // as stored, by ticket
	told         map[string]bool          // the matches that a player heard of
	hosted       map[string]bool          // by match; false if its server was released
	phases       map[string]zones.Phase   // by migration, as stored
}

func newAudit() *audit {
	return &audit{
		acknowledged: map[string]time.Duration{}, outcomes: map[string]string{}, decisions: map[string]string{},
		told: map[string]bool{}, hosted: map[string]bool{}, phases: map[string]zones.Phase{},
	}
}

func (a *audit) failf(format string, args ...any) {
	if a.broken == nil {
		a.broken = fmt.Errorf(format, args...)
	}
}

func (a *audit) once(outcomes map[string]string, ticket string, state api.State, match *api.Match) {
	outcome := fmt.Sprint(state, " ", match)
	if earlier, ended := outcomes[ticket]; ended && earlier != outcome {
		a.failf("ticket %s ended twice: %s, then %s", ticket, earlier, outcome)
	}
	outcomes[ticket] = outcome
}

func (a *audit) heard(ticket api.Ticket, now time.Duration) {
	if _, known := a.acknowledged[ticket.ID]; !known {
		a.acknowledged[ticket.ID] = now
	}
	if ticket.State != api.Queued {
		a.once(a.outcomes, ticket.ID, ticket.State, ticket.Match)
	}
	if ticket.Match != nil {
		a.told[ticket.Match.ID] = true
	}
}

func (a *audit) decided(e *ledger.Ended) {
	for _, summary := range e.Tickets {
		a.once(a.decisions, summary.ID, e.State, e.Match.View())
		if at, known := a.acknowledged[summary.ID]; known && summary.Arrived > at+time.Microsecond {
			a.failf("ticket %s was acknowledged at %v, but lost its age: it arrived at %v", summary.ID, at, summary.Arrived)
		}
	}
}

func (a *audit) migrated(m *ledger.Migrated) {
	if before, known := a.phases[m.ID]; known && (m.Phase < before || before.Over() && m.Phase != before) {
		a.failf("migration %s went back from phase %v to %v", m.ID, before, m.Phase)
	}
	a.phases[m.ID] = m.Phase
}

func (a *audit) judged(v api.Verdict) {
	if earlier, known := a.hosted[v.Match]; known && earlier != v.Keep {
		a.failf("the fleet was told both to keep and to release match %s", v.Match)
	}
	a.hosted[v.Match] = v.Keep
}

// settled checks what must be true once the faults have stopped for a while.
func (a *audit) settled() error {
	for ticket := range a.acknowledged {
		if _, ended := a.outcomes[ticket]; !ended {
			return fmt.Errorf("ticket %s never ended", ticket)
		}
	}
	for match := range a.told {
		if !a.hosted[match] {
			return fmt.Errorf("players were sent to match %s, which no fleet hosts", match)
		}
	}
	for match, kept := range a.hosted {
		if kept && !a.told[match] {
			return fmt.Errorf("a fleet hosts match %s, of which no player heard", match)
		}
	}
	return nil
}
