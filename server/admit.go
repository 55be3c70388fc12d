package server

import (
	"context"
	"errors"
	"mime"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/server/keys"
)

// headers is what a request says of its sender.
type headers struct {
	authorization []string
	// host is the name under which the sender reached the server.
	host string
	// origin and fetchSite are set by browsers.
	origin, fetchSite string
	isGRPC            bool
}

const sendKey = "send one as Authorization: Bearer <key>"

// unchecked is the caller of a public route.
var unchecked = keys.Anonymous()

// admit is the one check of who may call what. It comes before a body is read.
func (s *Server) admit(ctx context.Context, to audience, from *headers) (*keys.Caller, error) {
	switch {
	case to.public:
		return unchecked, nil
	case len(to.roles) == 0:
		return nil, status.Error(codes.PermissionDenied, "no role may make this call")
	case len(from.authorization) == 0:
		return s.admitAnonymous(to, from)
	}
	scheme, secret, _ := strings.Cut(strings.TrimSpace(from.authorization[0]), " ")
	if len(from.authorization) > 1 || !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return nil, status.Error(codes.Unauthenticated, "the request must have one Authorization header, of the form Bearer <key>")
	}
	caller, err := s.keys.Authenticate(ctx, strings.TrimSpace(secret))
	switch {
	case errors.Is(err, keys.ErrUnknown), errors.Is(err, keys.ErrRevoked):
		return nil, status.Error(codes.Unauthenticated, err.Error())
	case err != nil: // The cause is in the log, and is not for a stranger.
		return nil, status.Error(codes.Unavailable, "the key is not known to this replica, which cannot read the store to look for it")
	case !slices.Contains(to.roles, caller.Role):
		return nil, wrongRole(to, caller)
	}
	return caller, nil
}

func wrongRole(to audience, caller *keys.Caller) error {
	return status.Errorf(codes.PermissionDenied, "this call needs a key with the role %s, and this key's is %s", to, caller.Role)
}

func (s *Server) admitAnonymous(to audience, from *headers) (*keys.Caller, error) {
	switch {
	case !slices.Contains(to.roles, keys.Agent):
		return nil, status.Errorf(codes.Unauthenticated, "this call needs a key with the role %s: %s", to, sendKey)
	case s.anonymous == nil || s.anonymous.Revoked():
		return nil, status.Error(codes.Unauthenticated, "this server needs a key: "+sendKey)
	case s.fromOtherPage(from):
		return nil, status.Error(codes.PermissionDenied, "a web page of another origin needs a key")
	// A page can read its own origin with no Origin header, but not over gRPC, for which proxies make a host up.
	case s.loopback && !from.isGRPC && !s.isOwnHost(from.host):
		return nil, status.Error(codes.PermissionDenied, "with no key, the Host header must be localhost or an IP address: another name may be a web page's")
	}
	return s.anonymous, nil
}

// fromOtherPage reports whether a browser sent the request for a page that this server did not serve.
func (s *Server) fromOtherPage(from *headers) bool {
	if from.fetchSite != "" && from.fetchSite != "same-origin" && from.fetchSite != "none" {
		return true
	}
	if from.origin == "" {
		return false
	}
	_, host, _ := strings.Cut(from.origin, "://")
	return host == "" || !strings.EqualFold(host, from.host) || !s.isOwnHost(host)
}

// isOwnHost reports whether a Host header is one that no stranger's DNS can point here.
func (s *Server) isOwnHost(hostPort string) bool {
	name := strings.TrimSuffix(hostName(hostPort), ".")
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || name == hostName(s.config.Listen)
}

func hostName(hostPort string) string { return strings.ToLower((&url.URL{Host: hostPort}).Hostname()) }

// isFormType reports whether any web page may post this content type without asking the server first.
func isFormType(contentType string) bool {
	if strings.HasPrefix(contentType, "application/json") {
		return strings.Contains(contentType, ",") // Of a list, browsers go by the last.
	}
	mediaType, _, err := mime.ParseMediaType(contentType)
	return err != nil || mediaType == "text/plain" || mediaType == "application/x-www-form-urlencoded" || mediaType == "multipart/form-data"
}

// whileAdmitted runs a call that may last, with a context that also ends when
// the caller's key is revoked or the server stops.
func (s *Server) whileAdmitted(ctx context.Context, caller *keys.Caller, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	defer caller.OnRevoked(cancel)()
	err := run(ctx)
	if caller.Revoked() {
		return revokedError(caller)
	}
	return err
}

func revokedError(caller *keys.Caller) error {
	if caller.IsAnonymous() {
		return status.Error(codes.Unauthenticated, "this server now needs a key: "+sendKey)
	}
	return status.Error(codes.Unauthenticated, keys.ErrRevoked.Error())
}
