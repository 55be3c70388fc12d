package redisstore

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const defaultTimeout = 2 * time.Second

var (
	schemePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^redis(s?)(?:\+(sentinel|cluster))?$`)
	})
	namespacePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
	})
)

// settings is what a URL says. No error about a URL quotes any part of it: a
// password with an unescaped character may have been read as any part.
type settings struct {
	topology  string // "", "sentinel" or "cluster"
	namespace string
	timeout   time.Duration
	options   redis.UniversalOptions
}

var errScheme = errors.New("it must start with redis://, redis+sentinel:// or redis+cluster:// (rediss for TLS) and a host")

func parseURL(text string) (*settings, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if !strings.Contains(text, "://") {
		return nil, errScheme
	} else if err != nil || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, errors.New("it does not parse; write special characters in a password as %XX")
	}
	scheme := schemePattern().FindStringSubmatch(u.Scheme)
	if scheme == nil || u.Hostname() == "" {
		return nil, errScheme
	}
	secure := scheme[1] != ""
	s := &settings{topology: scheme[2], timeout: defaultTimeout}
	query, err := parseQuery(u.RawQuery, s.topology, secure)
	if err != nil {
		return nil, err
	}
	if s.namespace = cmp.Or(query.Get("namespace"), "toolgate"); !namespacePattern().MatchString(s.namespace) {
		return nil, errors.New("namespace must be up to 64 letters, digits, dots, dashes and underscores")
	}
	if query.Has("timeout") {
		if s.timeout, err = time.ParseDuration(query.Get("timeout")); err != nil || s.timeout <= 0 {
			return nil, errors.New("timeout must be a positive duration, such as 500ms")
		}
	}
	s.options = clientOptions(s.timeout)
	s.options.Username = u.User.Username()
	s.options.Password, _ = u.User.Password()
	s.options.SentinelUsername, s.options.SentinelPassword = query.Get("sentinel_username"), query.Get("sentinel_password")
	if secure {
		if s.options.TLSConfig, err = tlsConfig(query); err != nil {
			return nil, err
		}
	}
	return s, cmp.Or(s.setAddresses(u, query["addr"]), s.setPath(u.Path))
}

func parseQuery(raw, topology string, secure bool) (url.Values, error) {
	known := []string{"namespace", "timeout"}
	if topology != "" {
		known = append(known, "addr")
	}
	if topology == "sentinel" {
		known = append(known, "sentinel_username", "sentinel_password")
	}
	if secure {
		known = append(known, "tls_ca", "tls_cert", "tls_key", "tls_server_name")
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, errors.New("its options do not parse; write special characters as %XX")
	}
	for name, values := range query {
		if !slices.Contains(known, name) || len(values) > 1 && name != "addr" {
			return nil, fmt.Errorf("it has an unknown or repeated option; this scheme takes %s", strings.Join(known, ", "))
		}
	}
	return query, nil
}

func (s *settings) setAddresses(u *url.URL, more []string) error {
	port := "6379"
	if s.topology == "sentinel" {
		port = "26379"
	}
	s.options.Addrs = append([]string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))}, more...)
	for _, addr := range s.options.Addrs {
		if host, _, err := net.SplitHostPort(addr); err != nil || strings.Contains(host, ",") {
			return errors.New("give one host after //, and each further one as addr=HOST:PORT")
		}
	}
	return nil
}

func (s *settings) setPath(path string) error {
	database := strings.Trim(path, "/")
	if s.topology == "sentinel" {
		if s.options.MasterName, database, _ = strings.Cut(database, "/"); s.options.MasterName == "" {
			return errors.New("it must name the primary that Sentinel monitors, as in redis+sentinel://HOST:26379/mymaster")
		}
	}
	number, err := strconv.ParseUint(cmp.Or(database, "0"), 10, 16)
	if err != nil || number != 0 && s.topology == "cluster" {
		return errors.New("its path must be a database number, and a Cluster has only database 0")
	}
	s.options.DB = int(number)
	return nil
}

func tlsConfig(query url.Values) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: query.Get("tls_server_name")}
	if query.Has("tls_ca") {
		pem, err := os.ReadFile(query.Get("tls_ca"))
		if err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("tls_ca holds no PEM certificate")
		}
	}
	if query.Has("tls_cert") || query.Has("tls_key") {
		pair, err := tls.LoadX509KeyPair(query.Get("tls_cert"), query.Get("tls_key"))
		if err != nil {
			return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// clientOptions make go-redis give up soon. Its resends stay on, since receipts make them harmless.
func clientOptions(timeout time.Duration) redis.UniversalOptions {
	return redis.UniversalOptions{
		Protocol:                 2,
		ContextTimeoutEnabled:    true,
		DialTimeout:              timeout,
		DialerRetries:            1,
		ReadTimeout:              timeout,
		WriteTimeout:             timeout,
		PoolSize:                 64,
		MinRetryBackoff:          time.Millisecond,
		MaxRetryBackoff:          8 * time.Millisecond,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

func (s *settings) newClient() redis.UniversalClient {
	switch s.topology {
	case "sentinel":
		return redis.NewFailoverClient(s.options.Failover())
	case "cluster":
		options := s.options.Cluster()
		options.ClusterStateReloadInterval = time.Second // a dead primary sends no MOVED
		return redis.NewClusterClient(options)
	default:
		return redis.NewClient(s.options.Simple())
	}
}
