package registry

import (
	"github.com/caucus/caucus/internal/wire"
	"github.com/caucus/caucus/registry/api"
)

// ParseRegistration decodes and checks an [api.Registration]. It ignores fields
// that it does not know, so that a newer client can use an older registry.
func (c *Config) ParseRegistration(q *Queue, data []byte) (Request, *api.Error) {
	return wire.Registration(c.Directory, c, q, data)
}

// ParseCancellation decodes and checks an [api.Cancellation].
func ParseCancellation(data []byte) (api.Cancellation, *api.Error) { return wire.Cancellation(data) }

// ParseReport decodes and checks an [api.Report] from a datacenter.
func (c *Config) ParseReport(q *Queue, from string, data []byte) (*ServerMessage, *api.Error) {
	return wire.Report(c.Directory, q, from, data)
}

// ParseUpdate decodes and checks an [api.Update] from a datacenter.
func (c *Config) ParseUpdate(q *Queue, from string, data []byte) (*ServerMessage, *api.Error) {
	return wire.Update(c.Directory, q, from, data)
}
