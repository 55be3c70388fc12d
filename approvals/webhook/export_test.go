package webhook

import (
	"context"
	"net/http"
	"time"
)

// Sign gives the headers with which a sender would post a body.
func Sign(secret, id string, now time.Time, body []byte) (http.Header, error) {
	signer, err := newSigner(secret)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	return header, sign(signer, header, id, now, body)
}

// DropAbandoned does the hourly clearing of the outbox.
func (s *Sender) DropAbandoned(ctx context.Context) error { return s.dropAbandoned(ctx) }
