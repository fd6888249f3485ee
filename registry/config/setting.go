package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// A setting is a value as it was written. Decoding one never fails, so a value
// of the wrong type cannot hide the faults after it.
type setting struct {
	written string
	given   bool
}

func (s *setting) UnmarshalText(text []byte) error {
	*s = setting{string(text), true}
	return nil
}

// Each of these reads a setting. If that is left out or at fault, it returns the fallback.

func (p place) text(key string, s setting) string {
	const longest = 256
	if len(s.written) > longest {
		p.faultf(key, "is %d bytes long; the limit is %d", len(s.written), longest)
	}
	return s.written
}

// name requires the setting if there is no fallback.
func (p place) name(key string, s setting, fallback string) string {
	switch {
	case api.ValidName(s.written):
		return s.written
	case s.given:
		p.faultf(key, "must be 1 to %d letters, digits, - and _, not %.80q", api.MaxName, s.written)
	case fallback == "":
		p.faultf(key, "is required")
	}
	return fallback
}

// choice falls back on the first of the options.
func (p place) choice(key string, s setting, options ...string) string {
	if chosen := strings.ToLower(s.written); slices.Contains(options, chosen) {
		return chosen
	}
	if s.given {
		p.faultf(key, "must be %s, not %.80q", strings.Join(options, " or "), s.written)
	}
	return options[0]
}

func (p place) flag(key string, s setting) bool { return p.choice(key, s, "false", "true") == "true" }

func (p place) number(key string, s setting, fallback, least, most float64) float64 {
	if n, err := strconv.ParseFloat(s.written, 64); err == nil && least <= n && n <= most {
		return n
	}
	if s.given {
		p.faultf(key, "must be a number from %.0f to %.0f, not %.80q", least, most, s.written)
	}
	return fallback
}

// limit falls back on zero, which the setting itself may not be.
func (p place) limit(key string, s setting, most float64) float64 {
	n := p.number(key, s, -1, 0, most)
	if n == 0 {
		p.faultf(key, "must be above 0; leave it out for no limit")
	}
	return max(0, n)
}

func (p place) integer(key string, s setting, fallback, least, most int) int {
	if n, err := strconv.ParseFloat(s.written, 64); err == nil && n == math.Trunc(n) && float64(least) <= n && n <= float64(most) {
		return int(n)
	}
	if s.given {
		p.faultf(key, "must be a whole number from %d to %d, not %.80q", least, most, s.written)
	}
	return fallback
}

func (p place) duration(key string, s setting, fallback, least, most time.Duration) time.Duration {
	switch d, err := time.ParseDuration(strings.ToLower(s.written)); {
	case !s.given:
	case err != nil:
		p.faultf(key, `must be a time in ms, s, m or h, such as "30s" or "5m", not %.80q`, s.written)
	case d < least || d > most:
		p.faultf(key, "must be from %v to %v, not %v", least, most, d)
	default:
		return d
	}
	return fallback
}
