package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// tlsRereadInterval is how stale the files may be at a handshake.
const tlsRereadInterval = time.Second

// TLSFiles names PEM files. With none, the server speaks plain text.
type TLSFiles struct {
	Cert, Key string
	// ClientCA, if set, holds the authorities of which every client needs a certificate.
	ClientCA string
}

// load returns a configuration that follows the files as they are renewed, or nil for plain text.
func (f TLSFiles) load(logger *slog.Logger) (*tls.Config, error) {
	if f == (TLSFiles{}) {
		return nil, nil
	}
	if f.Cert == "" || f.Key == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	current, err := f.read()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	readAt := time.Now()
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) >= tlsRereadInterval {
			readAt = time.Now()
			if next, err := f.read(); err != nil {
				logger.Error("TLS files not reloaded; the last good ones stay in use", "error", err)
			} else {
				current = next
			}
		}
		return current, nil
	}}, nil
}

func (f TLSFiles) read() (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("cannot load the certificate %s with the key %s: %w", f.Cert, f.Key, err)
	}
	config := &tls.Config{
		Certificates: []tls.Certificate{certificate},
		MinVersion:   tls.VersionTLS12,
		NextProtos:   []string{"h2", "http/1.1"},
	}
	if f.ClientCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = readAuthorities(f.ClientCA)
	}
	return config, err
}

// readAuthorities reads a PEM file of certificate authorities.
func readAuthorities(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}
