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
		s.serveEach(ctx, group, api.EventsSubject, api.MaxPolls, answering(ctx, s.pollEvents)),
		s.serveEach(ctx, group, api.ExplainSubject, inquiriesAtOnce, answering(ctx, s.Explain)),
		s.serveEach(ctx, group, api.BanSubject, bansAtOnce, answering(ctx, s.ban)),
		s.serveInTurn(ctx, group, api.BansSubject, answering(ctx, s.listBans)),
		s.serveInTurn(ctx, group, api.EraseSubject, answering(ctx, s.erase)),
		s.serveInTurn(ctx, group, api.MatchesSubject, answering(ctx, s.matches)),
		s.serveInTurn(ctx, group, api.StopSubject, answering(ctx, s.stop)),
		s.serveInTurn(ctx, group, api.DrainSubject, answering(ctx, s.drain)),
	)
}

// answering encodes a reply, or its refusal.
func answering[T any](ctx context.Context, ask func(context.Context, []byte) (T, *api.Error)) func(request []byte) []byte {
	return func(request []byte) []byte {
		reply, err := ask(ctx, request)
		if err != nil {
			return encode(api.Refusal{Error: err})
		}
		return encode(reply)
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
func (s *Service) serveInTurn(ctx context.Context, group *errgroup.Group, subject string, answer func(request []byte) []byte) error {
	return s.listen(ctx, group, subject, func(r backlog.Request, _ *backlog.Queue) {
		if r.Done(); api.IsInbox(r.Reply) {
			s.publish(r.Reply, answer(r.Data))
		}
	})
}

// serveEach answers up to so many of a sender's requests at once, and refuses any more.
func (s *Service) serveEach(ctx context.Context, group *errgroup.Group, subject string, most int, answer func(request []byte) []byte) error {
	full := encode(api.Refusal{Error: errBusy("a process answers at most %d of a sender's requests to %s at once", most, subject)})
	places := backlog.NewPlaces(most)
	return s.listen(ctx, group, subject, func(r backlog.Request, _ *backlog.Queue) {
		sender := backlog.SenderOf(r.Msg)
		switch r.Done(); {
		case !api.IsInbox(r.Reply):
		case !places.Take(sender):
			s.publish(r.Reply, full)
		default:
			group.Go(func() error {
				defer places.Leave(sender)
				s.publish(r.Reply, answer(r.Data))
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
