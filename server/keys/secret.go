package keys

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

const (
	secretPrefix = "tgk_"
	secretBytes  = 20
	idPrefix     = "key_"
	idBytes      = 8

	minSecretLength = 16
	maxSecretLength = 256
)

// digest is all that is kept of a secret. Those that the server makes are
// random, so a slow hash would add nothing, and the one that a person chooses is never stored.
type digest [sha256.Size]byte

// digestOf takes a secret of at most maxSecretLength, and does not allocate.
func digestOf(secret string) digest {
	var buffer [maxSecretLength]byte
	return sha256.Sum256(buffer[:copy(buffer[:], secret)])
}

func (d digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

func (d *digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return errors.New("a hash has the wrong length")
	}
	_, err := hex.Decode(d[:], text)
	return err
}

func randomText(prefix string, bytes int) string {
	random := make([]byte, bytes)
	_, _ = rand.Read(random) // It never fails.
	return prefix + hex.EncodeToString(random)
}

// looksMade reports whether a server may have made this secret.
func looksMade(secret string) bool {
	return len(secret) == len(secretPrefix)+hex.EncodedLen(secretBytes) && strings.HasPrefix(secret, secretPrefix)
}

// Clean returns a secret as a person supplied it, less the white space and byte
// order mark of the file that it may have come from. Its error continues a
// sentence that names the secret, and never quotes it.
func Clean(secret string) (string, error) {
	secret = strings.TrimSpace(strings.TrimPrefix(secret, "\ufeff"))
	switch {
	case strings.ContainsFunc(secret, func(r rune) bool { return r < ' ' || r > '~' }):
		return "", errors.New("has a character that a header cannot carry: use ASCII letters, digits, punctuation and spaces")
	case len(secret) > maxSecretLength:
		return "", fmt.Errorf("has %d characters, and a key has at most %d", len(secret), maxSecretLength)
	}
	return secret, nil
}

func cleanAdminKey(secret string) (string, error) {
	secret, err := Clean(secret)
	if err == nil && len(secret) < minSecretLength {
		err = fmt.Errorf("is too weak: it has %d characters and needs at least %d; `openssl rand -hex 20` makes a good one", len(secret), minSecretLength)
	}
	if err != nil {
		return "", fmt.Errorf("%s %w", AdminVariable, err)
	}
	return secret, nil
}
