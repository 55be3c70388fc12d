package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const (
	// adminKey is that of every Toolgate that is started here.
	adminKey = "admin-key-of-the-benchmarks"
	certFile = "cert.pem"
)

// toolgate serves a policy, JSON or YAML as its file name says, with default flags but for those given.
func (f *fleet) toolgate(file string, policy []byte, flags ...string) *server {
	return f.serve(nil, map[string][]byte{file: policy}, append(flags, "--policy", file))
}

// replica is a Toolgate that keeps its state in a Redis.
func (f *fleet) replica(redis *server, file string, policy []byte) *server {
	if f.err != nil {
		return nil
	}
	return f.toolgate(file, policy, "--redis", "redis://"+redis.address)
}

// toolgateWithTLS borrows httptest's certificate for 127.0.0.1.
func (f *fleet) toolgateWithTLS(file string, policy []byte) *server {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		f.err = err
	}
	client := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1", NextProtos: []string{"h2"}}
	client.RootCAs.AddCert(lender.Certificate())
	return f.serve(client, map[string][]byte{
		file:      policy,
		certFile:  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		"key.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}, []string{"--policy", file, "--tls-cert", certFile, "--tls-key", "key.pem"})
}

// serve starts Toolgate, and makes the agent key that every route to it sends.
func (f *fleet) serve(client *tls.Config, files map[string][]byte, flags []string) *server {
	address := f.address()
	s := f.start("toolgate", address, files, append([]string{"serve", "--listen", address}, flags...)...)
	if f.err != nil {
		return nil
	}
	endpoint := toolgate.Endpoint{Server: address, Key: adminKey}
	if s.tls = client; client != nil {
		endpoint.ServerCA = filepath.Join(s.dir, certFile)
	}
	if s.admin, f.err = endpoint.Dial(); f.err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(f.bench.ctx, time.Minute)
	defer cancel()
	var made *toolgatev1.CreateKeyResponse
	made, f.err = toolgatev1.NewKeyServiceClient(s.admin).CreateKey(ctx, &toolgatev1.CreateKeyRequest{
		Name: fmt.Sprint("agent-", len(f.servers)), Role: toolgatev1.Role_ROLE_AGENT,
	})
	s.agentKey = made.GetSecret()
	return s
}

// flushEvents has a Toolgate store the events that wait, as it does before it answers any query.
func (s *server) flushEvents() error {
	if s.admin == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err := toolgatev1.NewEventServiceClient(s.admin).ListEvents(ctx, &toolgatev1.ListEventsRequest{Since: timestamppb.Now(), PageSize: 1})
	return err
}

// unstored says, for each server of the routes that has not stored an event for
// every decision, how many it lacks. A server that sheds events would look cheap.
func unstored(routes []*route) (map[*server]string, error) {
	made, faults := map[*server]int{}, map[*server]string{}
	for _, r := range routes {
		made[r.server] += r.answered * r.decisions
	}
	for s, decisions := range made {
		stored, err := s.metric("toolgate_events_stored_total")
		if err != nil {
			return nil, err
		}
		if stored < decisions {
			faults[s] = fmt.Sprintf("%s of %s events are not stored", thousands(decisions-stored), thousands(decisions))
		}
	}
	return faults, nil
}

// allStored is unstored for figures that have no place for a fault.
func allStored(routes ...*route) error {
	faults, err := unstored(routes)
	for _, fault := range faults {
		return fmt.Errorf("the figures do not count: %s", fault)
	}
	return err
}

// metric reads a counter, once the events are stored.
func (s *server) metric(name string) (int, error) {
	if err := s.flushEvents(); err != nil {
		return 0, err
	}
	client, scheme := &http.Client{Timeout: time.Minute}, "http://"
	if s.tls != nil {
		client.Transport, scheme = &http.Transport{TLSClientConfig: s.tls.Clone(), ForceAttemptHTTP2: true}, "https://"
	}
	defer client.CloseIdleConnections()
	request, err := http.NewRequest(http.MethodGet, scheme+s.address+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+adminKey)
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(metrics)
	if match == nil {
		return 0, fmt.Errorf("the metrics have no %s: %.200s", name, metrics)
	}
	count, err := strconv.ParseFloat(string(match[1]), 64)
	return int(count), err
}

// agentEnvironment points a command at this server.
func (s *server) agentEnvironment() []string {
	return []string{"TOOLGATE_SERVER=" + s.address, "TOOLGATE_KEY=" + s.agentKey}
}
