package ledger

import "github.com/caucus/caucus/internal/text"

// respell gives a record's version and code their normal form. An earlier release stored them as
// they were typed, and no request would match them now. Attributes and roles are folded where they are used.
func respell(record Record) {
	switch r := record.(type) {
	case *Queued:
		r.Pool.Version = text.Normal(r.Pool.Version)
		for _, m := range r.Members {
			if m.Details != nil && m.Details.Join != nil {
				m.Details.Join.Code = text.Upper(m.Details.Join.Code)
			}
		}
	case *Proposed:
		if m := r.Match; m != nil {
			m.Pool.Version, m.Code = text.Normal(m.Pool.Version), text.Upper(m.Code)
		}
	case *Reserved:
		r.Code = text.Upper(r.Code)
	}
}
