package service

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

const (
	clusterWideGroup = "caucus-desk" // processes of every release must share this name
	// statusGap is the least time between two questions to the leaders, however many ask for status.
	statusGap = 100 * time.Millisecond
)

// serveClusterWide answers the requests that concern every shard. Every process takes
// a share of them, standbys too, so that status works while there is no leader.
func (s *Service) serveClusterWide(ctx context.Context, group *errgroup.Group) error {
	const inquiriesAtOnce = 256
	return errors.Join(
		s.serveRejoins(ctx, group),
		s.serveShared(ctx, group, api.StatusSubject, statusGap, func() []byte { return s.encodeStatus(s.Status(ctx)) }),
		s.serveShared(ctx, group, api.DatacentersSubject, 0, func() []byte { return encode(s.Datacenters()) }),
		s.serveShared(ctx, group, api.QueuesSubject, 0, func() []byte { return s.listQueues(ctx) }),
		s.serveEach(ctx, group, api.EventsSubject, api.MaxPolls, s.answerPoll),
		s.serveEach(ctx, group, api.ExplainSubject, inquiriesAtOnce, answering(s, s.Explain)),
		s.serveEach(ctx, group, api.BanSubject, bansAtOnce, answering(s, s.ban)),
		s.serveInTurn(ctx, group, api.BansSubject, answering(s, s.listBans)),
		s.serveInTurn(ctx, group, api.EraseSubject, answering(s, s.erase)),
		s.serveInTurn(ctx, group, api.MatchesSubject, answering(s, s.matches)),
		s.serveInTurn(ctx, group, api.StopSubject, answering(s, s.stop)),
		s.serveInTurn(ctx, group, api.DrainSubject, answering(s, s.drain)),
	)
}

// An answerer replies to a request before it returns.
type answerer func(context.Context, backlog.Request)

// answering sends what ask returns: a reply, or its refusal.
func answering[T any](s *Service, ask func(context.Context, []byte) (T, *api.Error)) answerer {
	return func(ctx context.Context, r backlog.Request) {
		if reply, err := ask(ctx, r.Data); err != nil {
			s.publish(r.Reply, encode(api.Refusal{Error: err}))
		} else {
			s.publish(r.Reply, encode(reply))
		}
	}
}

// listen hands a subject's requests to serve, one at a time, until ctx ends. Serve may take more of those that wait.
func (s *Service) listen(ctx context.Context, group *errgroup.Group, subject string, serve func(first backlog.Request, waiting *backlog.Queue)) error {
	waiting := backlog.Open(s.options.Requests, backlog.Options{Refuse: s.refuseUnread})
	err := waiting.Listen(subject, clusterWideGroup)
	group.Go(func() error {
		defer waiting.Close()
		waiting.Serve(ctx, func(r backlog.Request) { serve(r, waiting) })
		return nil
	})
	return err
}

// serveShared gives one answer to all the requests that are waiting, and then rests.
func (s *Service) serveShared(ctx context.Context, group *errgroup.Group, subject string, rest time.Duration, answer func() []byte) error {
	const most = 1024
	return s.listen(ctx, group, subject, func(first backlog.Request, waiting *backlog.Queue) {
		var inboxes []string
		for r, more := first, true; more; r, more = waiting.TryNext() {
			if r.Done(); api.IsInbox(r.Reply) {
				inboxes = append(inboxes, r.Reply)
			}
			if len(inboxes) == most {
				break
			}
		}
		if len(inboxes) > 0 {
			reply := answer()
			for _, inbox := range inboxes {
				s.publish(inbox, reply)
			}
			retry.Sleep(ctx, rest)
		}
	})
}

// serveInTurn answers one request at a time, while the rest wait.
func (s *Service) serveInTurn(ctx context.Context, group *errgroup.Group, subject string, answer answerer) error {
	return s.listen(ctx, group, subject, func(r backlog.Request, _ *backlog.Queue) {
		if r.Done(); api.IsInbox(r.Reply) {
			answer(ctx, r)
		}
	})
}

// serveEach answers up to so many of a sender's requests at once, and refuses any more.
func (s *Service) serveEach(ctx context.Context, group *errgroup.Group, subject string, most int, answer answerer) error {
	full := encode(api.Refusal{Error: errBusy("a process answers at most %d of a sender's requests to %s at once", most, subject)})
	places := backlog.NewPlaces(most)
	return s.listen(ctx, group, subject, func(r backlog.Request, _ *backlog.Queue) {
		sender := backlog.SenderOf(r.Msg)
		switch r.Done(); {
		case !api.IsInbox(r.Reply):
		case !places.Take(sender):
			s.answerUnread(r.Msg, full)
		default:
			group.Go(func() error {
				defer places.Leave(sender)
				answer(ctx, r)
				return nil
			})
		}
	})
}

// Datacenters lists those of the config in force, and its candidates.
func (s *Service) Datacenters() api.Datacenters {
	var list api.Datacenters
	for _, d := range s.config.Load().Sites() {
		list.Datacenters = append(list.Datacenters, d.Datacenter)
	}
	return list
}
