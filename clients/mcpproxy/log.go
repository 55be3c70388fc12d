package mcpproxy

import (
	"fmt"
	"io"
	"log/slog"
)

// NewLogger returns a log for a proxy, whose records quote both peers. It passes each
// text through mask first, since a secret that is cut or quoted may no longer be recognized.
func NewLogger(w io.Writer, mask func(string) string) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if kind := a.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
			return a
		}
		text := mask(a.Value.String())
		if a.Key == "tool" || a.Key == "method" || a.Key == "line" { // A peer chooses how long these are.
			text = fmt.Sprintf("%.256s", text)
		}
		return slog.String(a.Key, text)
	}}))
}
