package store

import (
	"fmt"
	"testing"

	"github.com/caucus/caucus/registry/api"
)

// None of these records is ever outdated, and yet a restore would flush for each.
func TestALogOfSmallRecordsIsRewritten(t *testing.T) {
	b := new(Book)
	b.Clear(9)
	longest, rewrites := uint64(0), 0
	for player := range 3 * slack {
		d := b.Draft()
		d.Adopt([]api.ImportedRating{{Player: fmt.Sprint(player), Rating: new(1500.0)}}, nil)
		for d.Stored(); b.RewriteDue(); {
			if b.DraftRewrite().Stored() > 0 {
				rewrites++
			}
		}
		longest = max(longest, b.last+1-b.wholeFrom)
	}
	if longest > slack*11/10 || rewrites != 2 {
		t.Errorf("the log reached %d records, and was rewritten %d times", longest, rewrites)
	}
}
