package gameserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// Run talks to the registry until ctx ends, when it says goodbye and returns
// nil. It outlasts any outage. It fails only if the registry refuses the server
// from the start, as when the queue does not exist. Later refusals are logged, so
// that a change to the registry's config cannot end a game.
func (s *Server) Run(ctx context.Context) error {
	if !api.ValidName(s.config.Queue) || !api.ValidName(s.config.Datacenter) {
		return fmt.Errorf("queue %q and datacenter %q must be names of letters, digits, - and _", s.config.Queue, s.config.Datacenter)
	}
	if _, err := access.Request(s.conn, api.Reports(s.config.Datacenter).For(s.config.Queue), nil); err != nil {
		return err
	}
	replies, inbox := make(chan *nats.Msg, 64), s.conn.NewInbox()
	subscription, err := s.conn.ChanSubscribe(inbox, replies)
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }() // it fails only on a closed connection

	heartbeat, interval := time.NewTimer(0), time.Second
	defer heartbeat.Stop()
	accepted, complaint, pace := false, "", newPacer(s.conn)
	for {
		select {
		case <-ctx.Done():
			s.send(api.Updates, inbox, api.Update{Server: s.config.ID, Stopped: true})
			_ = s.conn.FlushTimeout(time.Second) // if this is lost, the heartbeat lapses
			return nil
		case reply := <-replies:
			orders, err := s.read(reply)
			pace.heard(orders)
			switch {
			case err != nil && !accepted:
				return err
			case err != nil:
				if err.Error() != complaint {
					s.config.Log.Warn("the registry refuses this server", "error", err)
				}
				complaint = err.Error()
			case orders != nil:
				accepted, complaint = true, ""
				if ordered := max(10*time.Millisecond, time.Duration(orders.Heartbeat*float64(time.Second))); ordered != interval {
					interval = ordered
					heartbeat.Reset(interval) // the old one may be longer than the registry now waits
				}
				s.obey(orders)
			}
			continue
		case <-pace.rested:
			pace.rested = nil
			continue
		case <-heartbeat.C:
		case <-pace.admit(s.dirty):
		}
		topic, message := s.next()
		s.send(topic, inbox, message)
		pace.sent(s.seq)
		heartbeat.Reset(interval)
	}
}

// send does not wait for the reply. Should the message be lost, the next is out of step.
func (s *Server) send(topic func(datacenter string) api.Topic, inbox string, message any) {
	if !s.conn.IsConnected() {
		return // a backlog of old news would only delay the report that replaces it
	}
	var msg *nats.Msg
	data, err := json.Marshal(message)
	if err == nil {
		msg, err = access.Request(s.conn, topic(s.config.Datacenter).For(s.config.Queue), data)
	}
	if err == nil {
		msg.Reply = inbox
		err = s.conn.PublishMsg(msg)
	}
	if err != nil {
		s.config.Log.Warn("cannot tell the registry", "error", err)
	}
}

// next returns the next message and its topic.
func (s *Server) next() (func(string) api.Topic, any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seq++
	news, seats, left, whole := s.answer, []api.Seat{}, s.left, s.whole
	for _, p := range s.players {
		if whole || p.joined == s.seq {
			seats = append(seats, p.Seat)
		}
		if p.pinned {
			news.Pinned = append(news.Pinned, p.Player)
		}
		if p.moved || whole && p.position != nil {
			news.Positions, p.moved = append(news.Positions, *p.position), false
		}
	}
	s.left, s.whole = nil, false
	if !whole {
		return api.Updates, api.Update{Server: s.config.ID, Seq: s.seq, Left: left, Joined: seats, WorldNews: news}
	}
	c := &s.config
	s.reported = s.seq
	return api.Reports, api.Report{
		Server: c.ID, Seq: s.seq, Version: c.Version, Address: c.Address, Secret: c.Secret,
		Capacity: c.Capacity, Closing: s.closed != 0, Attributes: c.Attributes, Players: seats, WorldNews: news,
		Banned: s.banned, Code: c.Code,
	}
}

// read returns the orders in a reply, if it has any, or an error that trying again would not cure.
func (s *Server) read(reply *nats.Msg) (*api.Orders, error) {
	var body struct {
		api.Orders
		api.Refusal
	}
	switch err := json.Unmarshal(reply.Data, &body); {
	case err != nil: // NATS's own empty reply: no registry is listening
	case body.Error == nil:
		return &body.Orders, nil
	case errors.Is(body.Error, api.ErrOutOfStep):
		s.resync()
	case !errors.Is(body.Error, api.ErrBusy):
		return nil, body.Error
	}
	return nil, nil
}

// resync sends a report: at once, unless the last message was one.
func (s *Server) resync() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.whole = true
	if s.reported != s.seq {
		s.touch()
	}
}
