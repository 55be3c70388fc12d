package load

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strconv"
)

func (r *run) driveHTTP1(conn net.Conn) error {
	head := "POST " + r.Path + " HTTP/1.1\r\nHost: " + r.Address + "\r\nContent-Type: application/json\r\n"
	if r.Key != "" {
		head += "Authorization: Bearer " + r.Key + "\r\n"
	}
	head += "Content-Length: "
	in := bufio.NewReader(conn)
	var out []byte
	var body bytes.Buffer
	for !r.finished() {
		request := r.take()
		out = strconv.AppendInt(append(out[:0], head...), int64(len(r.Requests[request])), 10)
		out = append(append(out, "\r\n\r\n"...), r.Requests[request]...)
		if _, err := conn.Write(out); err != nil {
			return err
		}
		response, err := http.ReadResponse(in, nil)
		if err != nil {
			return err
		}
		body.Reset()
		_, err = body.ReadFrom(response.Body)
		response.Body.Close()
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("status %s: %.300q", response.Status, body.Bytes())
		}
		if err := r.check(request, body.Bytes()); err != nil {
			return err
		}
	}
	return nil
}
