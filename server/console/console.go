// Package console serves the web console: its files, and the sessions with
// which a browser calls the same services as any other client.
package console

import (
	"embed"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// The patterns of http.ServeMux that the console takes.
const (
	RootRoute    = "GET /{$}"
	FilesRoute   = "GET /console/"
	SignInRoute  = "POST /console/session"
	SessionRoute = "GET /console/session"
	SignOutRoute = "DELETE /console/session"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var embedded embed.FS

// Files serves FilesRoute.
func Files() http.Handler {
	static, _ := fs.Sub(embedded, "static") // The name is valid.
	files := http.StripPrefix("/console", http.FileServerFS(static))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Protect(w.Header())
		files.ServeHTTP(w, r)
	})
}

// Root serves RootRoute. Its redirect is relative, so that it holds behind a proxy's prefix.
func Root(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Location", "console/")
	w.WriteHeader(http.StatusFound)
}

// Protect sets the headers of every answer to the console.
func Protect(header http.Header) {
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// Address is the URL at which people reach the console. It never comes from a request.
type Address string

// PublicAddress is the console's address on a server that people reach at publicURL.
func PublicAddress(publicURL string) (Address, error) {
	u, err := url.Parse(strings.TrimSpace(publicURL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("it must be http:// or https://, a host, and at most a port and a path, such as https://toolgate.example.com")
	}
	return Address(u.Scheme + "://" + u.Host + strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/console") + "/console/"), nil
}

// LocalAddress is the console's address on a listener.
func LocalAddress(listener net.Addr, tls bool) Address {
	u := url.URL{Scheme: "http", Host: listener.String(), Path: "/console/"}
	if tls {
		u.Scheme = "https"
	}
	if net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = "localhost:" + u.Port()
	}
	return Address(u.String())
}

// IsHTTPS reports whether browsers reach the console over TLS.
func (a Address) IsHTTPS() bool { return strings.HasPrefix(string(a), "https:") }

// Hold is the link to one hold.
func (a Address) Hold(id string) string { return string(a) + "#/approvals/" + url.PathEscape(id) }
