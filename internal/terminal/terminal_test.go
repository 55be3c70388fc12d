package terminal

import "testing"

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		`plain "text" \ é 日本 🙂`:  `plain "text" \ é 日本 🙂`,
		"\x1b[2Jred\r\nnext\t":   `\x1b[2Jred\r\nnext\t`,
		"a\u009bb\x7f":           `a\u009bb\x7f`,
		"evil\u202egnp.exe":      `evil\u202egnp.exe`,
		"z\u200bw\u3164\ufe0f.":  `z\u200bw\u3164\ufe0f.`,
		"tag\U000e0041\u2028":    `tag\U000e0041\u2028`,
		"bad\xff\xc3 but \ufffd": "bad\\xff\\xc3 but \ufffd",
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}
