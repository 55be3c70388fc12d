package toolgate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

// Endpoint says where a server is, and who is calling it.
type Endpoint struct {
	// Server is host:port, http://host:port, or https://host:port for TLS.
	// The port defaults to 7411, 80 and 443 in these three forms.
	Server string
	// Key is sent with every call, unless it is empty.
	Key string
	// ServerCA names a PEM file of authorities to trust in place of the system's. It implies TLS.
	ServerCA string
	// ClientCert and ClientKey name the PEM files for mutual TLS. They imply TLS.
	ClientCert, ClientKey string
}

// reconnect finds a restarted server within a second, where gRPC's default takes up to two minutes.
var reconnect = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
	MinConnectTimeout: 20 * time.Second,
}

// Dial returns a connection for any of the generated clients. It reads no
// variable, and connects at the first call.
func (e Endpoint) Dial() (*grpc.ClientConn, error) {
	target, secure, err := e.target()
	if err != nil {
		return nil, err
	}
	security := insecure.NewCredentials()
	if secure {
		config, err := e.tlsConfig()
		if err != nil {
			return nil, err
		}
		security = credentials.NewTLS(config)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithConnectParams(reconnect),
		// With fixed windows, gRPC does not follow each answer with a ping to size them.
		grpc.WithStaticStreamWindowSize(1 << 20), grpc.WithStaticConnWindowSize(4 << 20),
		// Drop a connection whose peer has vanished, which TCP would keep for many minutes.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 10 * time.Second}),
		// Sanitized arguments can make an answer larger than any request.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	}
	if key := strings.TrimSpace(e.Key); key != "" {
		if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, errors.New("the key has a character that is not printable ASCII")
		}
		options = append(options, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + key}))
	}
	// With no resolver there is no service config, so nothing can turn on retries of a redemption.
	return grpc.NewClient("passthrough:///"+target, options...)
}

const addressPattern = `^(?:((?i)https?)://)?([\w.-]+|\[[\w:.]+\])(?::(\d{1,5}))?/?$`

func (e Endpoint) target() (hostPort string, secure bool, err error) {
	parts := regexp.MustCompile(addressPattern).FindStringSubmatch(strings.TrimSpace(e.Server))
	if parts == nil || strings.Trim(parts[2], "0123456789") == "" { // A bare number is a port with no host.
		return "", false, fmt.Errorf("the server's address is host:port, http://host:port or https://host:port, not %q", e.Server)
	}
	scheme, host, port := strings.ToLower(parts[1]), strings.Trim(parts[2], "[]"), parts[3]
	if port == "" {
		port = map[string]string{"": "7411", "http": "80", "https": "443"}[scheme]
	}
	if number, _ := strconv.Atoi(port); number < 1 || number > math.MaxUint16 {
		return "", false, fmt.Errorf("the port of %s is not between 1 and 65535", e.Server)
	}
	hasFiles := e.ServerCA != "" || e.ClientCert != "" || e.ClientKey != ""
	if scheme == "http" && hasFiles {
		return "", false, fmt.Errorf("TLS files are given, but %s is not https", e.Server)
	}
	return net.JoinHostPort(host, port), scheme == "https" || hasFiles, nil
}

func (e Endpoint) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if e.ServerCA != "" {
		text, err := os.ReadFile(e.ServerCA)
		if err != nil {
			return nil, fmt.Errorf("cannot read the server's authorities: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no PEM certificate", e.ServerCA)
		}
	}
	if (e.ClientCert == "") != (e.ClientKey == "") {
		return nil, errors.New("mutual TLS needs both the client certificate and its key")
	}
	if e.ClientCert != "" {
		certificate, err := tls.LoadX509KeyPair(e.ClientCert, e.ClientKey)
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate %s with the key %s: %w", e.ClientCert, e.ClientKey, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// bearer is the metadata of every call.
type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

// RequireTransportSecurity is false because a server on loopback or in a mesh speaks plain text.
func (bearer) RequireTransportSecurity() bool { return false }
