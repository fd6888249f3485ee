package ledger

import (
	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/wire"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

func (l *Ledger) answerStanding(msg *nats.Msg) *api.Error {
	query, err := wire.StandingQuery(msg.Data)
	if err != nil {
		return err
	}
	if query.Player == "" {
		return api.ErrBadRequest.Errorf("is required, unless a pass gives it").In("player")
	}
	ranks, err := l.ranks()
	if err == nil {
		l.reply(msg.Reply, l.book.Standing(query.Player, ranks))
	}
	return err
}

func (l *Ledger) answerLeaderboard(msg *nats.Msg) *api.Error {
	query, err := wire.LeaderboardQuery(msg.Data)
	if err != nil {
		return err
	}
	ranks, err := l.ranks()
	if err == nil {
		l.reply(msg.Reply, l.book.Leaderboard(query, ranks))
	}
	return err
}

// ranks returns the queue's rules for ranks, or why none can be read now.
func (l *Ledger) ranks() (*rating.Ranks, *api.Error) {
	if ranks := l.rules.Load().Ranks; ranks != nil {
		return ranks, l.unloaded()
	}
	return nil, l.noRanks()
}

func (l *Ledger) noRanks() *api.Error {
	return api.ErrBadRequest.Errorf("%s has no ranks: give it a [queue.ranks] table", l.queue).In("queue")
}
