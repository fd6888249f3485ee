package service

import (
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
)

const (
	resignTimeout  = 2 * time.Second
	deliverTimeout = 100 * time.Millisecond // a successor sends again what is not delivered by then
	successorWait  = 250 * time.Millisecond
	retryHandover  = 50 * time.Millisecond
)

// Other processes know this refusal by its words, so they must not change.
var errHandingOver = api.ErrBusy.Errorf("the registry is handing over").RetryIn(retryHandover)

// resign stores all that the leader has decided and invites a standby to take
// over. Until one has, it turns requests away rather than leave them unanswered.
func (l *leader) resign() error {
	successor := make(chan *nats.Msg, 1)
	if sub, err := l.service.conn.ChanSubscribe(api.Leaders.For(l.name), successor); err == nil {
		defer unsubscribe(sub)
	}
	l.registry.RememberPools()
	l.writer.Close()
	if err := l.flush(); err != nil {
		l.log.Warn("leaving without a handover", "because", err)
		return err
	}

	for alone := time.After(successorWait); ; {
		select {
		case c := <-l.intake.calls:
			l.intake.turnAway(c, errHandingOver)
		case <-successor:
			l.log.Info("handed over") // with the held requests, which are in the journal
			return nil
		case <-alone:
			l.registry.ReleaseHolds(l.now())
			l.sendReplies(new(encoder), l.registry.Effects().Replies)
			l.log.Info("resigned", "waiting", l.registry.Waiting())
			return nil
		}
	}
}

// flush writes pages until the one that resigns is stored.
func (l *leader) flush() error {
	giveUp, deliverBy := time.After(resignTimeout), time.After(deliverTimeout)
	for delivered := l.allocations.delivered; ; {
		l.write(l.now())
		if l.writing == nil && (deliverBy == nil || l.allocations.pending.Load() == 0) {
			delivered = nil
			l.writer.Mark(journal.Resigning)
			l.write(l.now())
		}
		select {
		case <-giveUp:
			return errors.New("the journal cannot be written")
		case <-deliverBy:
			deliverBy = nil
		case c := <-l.intake.calls:
			l.intake.turnAway(c, errHandingOver)
		case matches := <-delivered:
			l.delivered(matches)
		case err := <-l.written:
			if err != nil || l.writing.Marks&journal.Resigning != 0 {
				return err
			}
			l.writer.Stored()
			l.writing = nil
		}
	}
}
