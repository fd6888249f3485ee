package query

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
)

const (
	a2sInfo                                   = unconnected + "TSource Engine Query\x00"
	a2sAnswer, a2sGoldSrcAnswer, a2sChallenge = unconnected + "I", unconnected + "m", unconnected + "A"
)

// A2S asks by Steam's A2S_INFO. Bots do not count.
func A2S(ctx context.Context, server netip.AddrPort) (players int, err error) {
	return over(ctx, server, func(ask exchange) (int, error) {
		request := a2sInfo
		for range 3 { // a challenge may lapse as it is answered
			reply, err := ask(request)
			if err != nil {
				return 0, err
			}
			challenge, challenged := bytes.CutPrefix(reply, []byte(a2sChallenge))
			if !challenged || len(challenge) != 4 {
				return parseA2S(reply)
			}
			request = a2sInfo + string(challenge)
		}
		return 0, errors.New("the server answers only with challenges")
	})
}

func parseA2S(reply []byte) (int, error) {
	var players, bots byte
	r := reader{rest: reply}
	switch string(r.take(len(a2sAnswer))) {
	case a2sAnswer:
		r.take(1)        // the protocol
		r.skipStrings(4) // the name, map, folder and game
		r.take(2)        // the app
		counts := r.take(3)
		players, bots = counts[0], counts[2]
	case a2sGoldSrcAnswer:
		r.skipStrings(5) // the address too
		fields := r.take(7)
		if players = fields[0]; fields[6] == 1 { // it runs a mod
			r.skipStrings(3)
			r.take(10)
		}
		bots = r.take(2)[1]
	default:
		return 0, errStray
	}
	if r.short {
		return 0, errors.New("the reply is cut short")
	}
	if bots > players { // so this game does not count them among its players
		return int(players), nil
	}
	return int(players - bots), nil
}

// A reader gives zeros past the end, and notes that it has.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) take(n int) (taken []byte) {
	if len(r.rest) < n {
		r.short = true
		return make([]byte, n)
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) skipStrings(n int) {
	for range n {
		var ended bool
		_, r.rest, ended = bytes.Cut(r.rest, []byte{0})
		r.short = r.short || !ended
	}
}
