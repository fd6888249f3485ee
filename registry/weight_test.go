package registry_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/wire"
)

// texts are all different, and each so many bytes long.
func texts(n, bytes int, of ...int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf("%*s", bytes, fmt.Sprint(of, i)))
		all[i] = strings.ReplaceAll(all[i], " ", "x")
	}
	return all
}

func TestTheLargestTicketsStayWithinTheLimitInBytes(t *testing.T) {
	const megabytes = 8
	var queues, tables []string
	for i := range 16 {
		queues = append(queues, fmt.Sprint("q", i))
		tables = append(tables, fmt.Sprintf("[[queue]]\nname = 'q%d'\nteam_size = 5\nattributes = %s\n", i, must(json.Marshal(strings.Fields("a b c d e f g h i j k l m n o p")))))
	}
	toml := fmt.Sprintf("limits = {ticket_megabytes = %d}\ndatacenter = [{name = 'west'}]\n", megabytes) + strings.Join(tables, "") +
		"[[queue]]\nname = 'huge'\nteams = 1\nteam_size = 200\n"
	lists := func(i, values, bytes int) api.Attributes {
		attributes := api.Attributes{}
		for j, name := range "abcdefghijklmnop" {
			all := texts(values, bytes, i, j)
			attributes[string(name)] = api.AnyOf(all[0], all[1:]...)
		}
		return attributes
	}
	for name, dress := range map[string]func(int, *api.Registration){
		"plain":         func(int, *api.Registration) {},
		"single values": func(i int, r *api.Registration) { r.Attributes, r.Also = lists(i, 1, api.MaxText), queues[1:] },
		"long lists":    func(i int, r *api.Registration) { r.Attributes, r.Also = lists(i, api.MaxChoices, 16), queues[1:] },
		"long values":   func(i int, r *api.Registration) { r.Attributes, r.Also = lists(i, 10, api.MaxText), queues[1:] },
		"avoid and friends": func(i int, r *api.Registration) {
			r.Avoid, r.Friends, r.Also = texts(100, api.MaxText, i), texts(api.MaxList, api.MaxText, i), queues[1:]
		},
		"unknown datacenters": func(i int, r *api.Registration) {
			for _, name := range texts(api.MaxList, api.MaxText, i) {
				r.Pings[name] = 1
			}
		},
		"a party of 199": func(i int, r *api.Registration) {
			for _, id := range texts(199, api.MaxText, i) {
				r.Party = append(r.Party, api.Member{Player: id, Pings: r.Pings})
			}
			r.Player, r.Pings = "", nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := must(config.Parse("caucus.toml", []byte(toml)))
			r := registry.New(c, "main", ledger.New(), "", 0)
			_, _ = r.Drain(api.DrainRequest{Drain: api.Drain{Datacenter: "west"}}, 0) // so that nobody plays
			var refusal *api.Error
			var before float64
			tickets := 0
			for ; refusal == nil; tickets++ {
				registration, q := api.Registration{Player: fmt.Sprint(tickets), Version: "1", Pings: map[string]float64{"west": 9}, Wait: 30}, c.Queues[0]
				if dress(tickets, &registration); registration.Party != nil {
					q = c.Queues[16]
				}
				request, err := wire.Registration(c, q, must(json.Marshal(registration)))
				if err != nil {
					t.Fatal(err)
				}
				refusal = r.Register(request, fmt.Sprint("_INBOX.", tickets), nil, 0)
				if r.Effects(); tickets == 0 {
					before = liveHeap() // with the pools, which are the config's
				}
			}
			grew := liveHeap() - before
			t.Logf("%d tickets take %.2f of the limit", r.Waiting(), grew/(megabytes<<20))
			if !errors.Is(refusal, api.ErrBusy) || grew > megabytes<<20 || grew < megabytes<<20/8 {
				t.Errorf("%d tickets took %.0f bytes, and the next got: %v", tickets, grew, refusal)
			}
		})
	}
}

// Players are made larger until one is refused. A full match of the largest that is admitted must fit, whole.
func TestWhatIsAdmittedFitsInARoster(t *testing.T) {
	const annotation = 256 << 10
	c := must(config.Parse("caucus.toml", fmt.Appendf(nil,
		"datacenter = [{name = 'west'}]\nqueue = [{name = 'q', teams = 2, team_size = 100, role = [{name = '%s', seats = 100}]}]", strings.Repeat("r", api.MaxName))))
	for field, dress := range map[string]func(size int, m *api.Member, r *api.Registration){
		"player": func(size int, m *api.Member, _ *api.Registration) { m.Player += strings.Repeat("<", size) },
		"ticket": func(size int, _ *api.Member, r *api.Registration) { r.Ticket += strings.Repeat("\x01", size/2) },
		"attributes": func(size int, m *api.Member, _ *api.Registration) {
			m.Attributes = api.Attributes{"a": api.AnyOf("z", texts(size/2, 20)...)}
		},
	} {
		var largest *api.Allocation
		var refusal *api.Error
		for size := 2; refusal == nil; size += 4 {
			r := registry.New(c, "main", ledger.New(), "", 0)
			for i := 0; i < 100 && refusal == nil; i++ {
				registration := api.Registration{Version: "1", Ticket: fmt.Sprint(i)}
				for j := range 2 {
					m := api.Member{Player: fmt.Sprint(i, j), Pings: map[string]float64{"west": 99.9}, Skill: new(-1234.567890123), Data: []byte(`"` + strings.Repeat("d", 300) + `"`)}
					dress(size, &m, &registration)
					registration.Party = append(registration.Party, m)
				}
				request, err := wire.Registration(c, c.Queues[0], must(json.Marshal(registration)))
				if refusal = err; err == nil {
					refusal = r.Register(request, "", nil, 0)
				}
			}
			for refusal == nil && r.Waiting() > 0 {
				r.Advance(r.Wake())
			}
			if refusal == nil {
				largest = r.Effects().Allocations[0]
			}
		}
		size := len(must(json.Marshal(largest)))
		if refusal.Field != field || !strings.Contains(refusal.Message, "roster") || size > annotation || size < annotation*3/4 {
			t.Errorf("%s: the largest allocation has %d bytes, and the next got: %v", field, size, refusal)
		}
	}
}
