package engine_test

import (
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

func TestAPolicyPastALimitIsRefused(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"dense.yaml", "rules: [" + strings.Repeat("0,", 4_000_000) + "0]", "4 million values"},
		{"dense.json", "[" + strings.Repeat("0,", 4_000_000) + "0]", "4 million values"},
		{"lines.yaml", strings.Repeat("-\n", 4_000_001), "4 million values"},
		{"deep.yaml", strings.Repeat("- ", 20_000) + "x", "max depth"},
		{"deep.json", strings.Repeat("[", 20_000), "max depth"},
	} {
		if _, err := engine.Load(c.file, []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.200v, want %q", c.file, err, c.want)
		}
	}
}
