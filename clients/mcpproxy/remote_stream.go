package mcpproxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/internal/strictjson"
)

const (
	eventStream = "text/event-stream"
	// maxResumes bounds the attempts in a row to resume a stream that bring no new event.
	maxResumes = 5
)

var errNoAnswer = errors.New("its reply ended with no answer, so the request may or may not have run")

func isEventStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind == eventStream && response.StatusCode == http.StatusOK
}

// exchange posts a request and returns its answer, with the session that the server names.
// Messages that come before the answer go to the client.
func (s *remote) exchange(ctx context.Context, in session, line []byte) (answer []byte, sessionID string, err error) {
	response, id, err := s.post(ctx, in, line)
	if err != nil {
		return nil, "", err
	}
	sessionID = response.Header.Get(sessionHeader)
	if isEventStream(response) {
		in.id = cmp.Or(in.id, sessionID)
		answer, err = s.follow(ctx, in, response.Body)
		return addressed(answer, id), sessionID, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound && response.Request.Header.Get(sessionHeader) != "" {
		return nil, "", errSessionLost
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage+1))
	switch {
	case err != nil:
		return nil, "", err
	case len(body) >= maxMessage:
		return nil, "", errTooLong
	}
	answer, _ = answerIn(bytes.TrimSpace(bytes.TrimPrefix(body, []byte(byteOrderMark))))
	if answer == nil || statusError(response) != nil && errorCode(answer) == "" {
		return nil, "", cmp.Or(statusError(response), errNoAnswer)
	}
	return addressed(oneLine(answer), id), sessionID, nil
}

// answerIn parts a message, or a batch of 2025-03-26, into its response, if any, and the rest.
func answerIn(text []byte) (answer []byte, rest [][]byte) {
	if !bytes.HasPrefix(text, []byte("[")) {
		rest = [][]byte{text}
	} else {
		for item := range strictjson.Read(text).Root().Items() {
			rest = append(rest, item.Raw())
		}
	}
	i := slices.IndexFunc(rest, isResponse)
	if i < 0 {
		return nil, rest
	}
	answer = rest[i]
	return answer, slices.Delete(rest, i, i+1)
}

func isResponse(line []byte) bool {
	m, err := mcpmessage.Read(line)
	if err != nil {
		_, isResponse := outlineOf(line).identify()
		return isResponse
	}
	return m.Kind == mcpmessage.Response
}

// addressed gives an answer the id of its request. Over HTTP a server may leave it out or round it, but on stdio nothing else ties the two.
func addressed(answer, id []byte) []byte {
	envelope := strictjson.Read(answer).Root().Object()
	switch own := envelope.Get("id"); {
	case !envelope.Present() || keyOf(own.Raw()) == keyOf(id):
		return answer
	case own.Raw() == nil:
		return slices.Concat([]byte(`{"id":`), id, []byte(","), answer[1:])
	default:
		return splice(answer, edit{own, id})
	}
}

// follow reads a request's stream up to the answer, and resumes it if it breaks.
func (s *remote) follow(ctx context.Context, in session, stream io.ReadCloser) (answer []byte, err error) {
	events := &events{deliver: func(line []byte) bool {
		var rest [][]byte
		answer, rest = answerIn(line)
		for _, other := range rest {
			s.receive(other)
		}
		return answer == nil
	}}
	for fruitless := 0; fruitless < maxResumes; fruitless++ {
		before := events.lastID
		err := events.read(stream)
		if answer != nil {
			go func() {
				_, _ = io.CopyN(io.Discard, stream, 4<<10) // Reaching the end keeps the connection.
				_ = stream.Close()
			}()
			return answer, nil
		}
		if _ = stream.Close(); errors.Is(err, bufio.ErrTooLong) {
			return nil, errTooLong
		}
		if events.lastID == "" || s.current().isStateless() || closedWithin(ctx.Done(), events.pause()) {
			break
		}
		if events.lastID != before {
			fruitless = 0
		}
		stream = http.NoBody
		if response, err := s.get(ctx, in, events.lastID); err == nil { //nolint:bodyclose // The next turn closes it.
			if stream = response.Body; !isEventStream(response) {
				break
			}
		}
	}
	_ = stream.Close()
	return nil, errNoAnswer
}

// events reads server-sent events, and keeps what is needed to resume them.
type events struct {
	// deliver gets each message as one line, and says whether to read on.
	deliver func([]byte) bool
	lastID  string
	retry   time.Duration
}

// pause is the wait before connecting again.
func (e *events) pause() time.Duration {
	return min(max(cmp.Or(e.retry, time.Second), 50*time.Millisecond), time.Minute)
}

func (e *events) read(stream io.Reader) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessage)
	lines.Split(eventLines())
	var data []byte
	id, isMessage := e.lastID, true
	for lines.Scan() {
		field, value, _ := bytes.Cut(bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark)), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if data = append(append(data, value...), ' '); len(data) > maxMessage {
				e.lastID = id
				return bufio.ErrTooLong
			}
		case "event":
			isMessage = len(value) == 0 || string(value) == "message"
		case "id":
			id = string(value)
		case "retry":
			if milliseconds, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				e.retry = time.Duration(milliseconds) * time.Millisecond
			}
		}
		if len(lines.Bytes()) == 0 {
			e.lastID = id
			if data = bytes.TrimSpace(data); isMessage && len(data) > 0 && !e.deliver(data) {
				return nil
			}
			data, isMessage = nil, true
		}
	}
	return lines.Err()
}

// eventLines splits at CR, LF or CRLF. It looks at each byte once, however small the reads.
func eventLines() bufio.SplitFunc {
	searched, afterCR := 0, false
	return func(data []byte, _ bool) (advance int, line []byte, _ error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		end := bytes.IndexAny(data[from:], "\r\n")
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end += from
		searched, afterCR = 0, data[end] == '\r'
		return end + 1, data[start:end], nil
	}
}
