package query

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"strconv"
	"strings"
)

// Quake3 asks by Quake 3's getinfo. Bots do not count, if the server says which they are.
func Quake3(ctx context.Context, server netip.AddrPort) (players int, err error) {
	return over(ctx, server, func(ask exchange) (int, error) {
		reply, err := ask(unconnected + "getinfo " + rand.Text()[:8])
		if err != nil {
			return 0, err
		}
		return parseQuake3(string(reply))
	})
}

func parseQuake3(reply string) (int, error) {
	info, ok := strings.CutPrefix(reply, unconnected+"infoResponse\n\\")
	if !ok {
		return 0, errStray
	}
	numbers := map[string]int{}
	for words := strings.Split(strings.TrimRight(info, "\n\x00"), `\`); len(words) >= 2; words = words[2:] {
		if n, err := strconv.Atoi(words[1]); err == nil && n >= 0 {
			numbers[strings.ToLower(words[0])] = n
		}
	}
	if humans, ok := numbers["g_humanplayers"]; ok { // ioquake3 and its kin
		return humans, nil
	}
	if clients, ok := numbers["clients"]; ok {
		return max(clients-numbers["bots"], 0), nil
	}
	return 0, errors.New("the reply has no count of clients")
}
