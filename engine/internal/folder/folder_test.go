package folder

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct{ folders, in, out, doubtful []string }{
		{
			folders: []string{"/srv/app/", "/srv/café"},
			in: []string{
				"/srv/app", "/srv/app/", "//srv/./app//a", "/../srv/x/../app/a", "/srv/app/..a", "/srv/app/100%", "/srv/app/a%20b", `/srv/app/a\b`, "/srv/app/~", "/srv/app/a ",
				"file:///srv/app/a", "FILE:/srv/%61pp/a", "file://LOCALHOST/srv/app", "file:///srv/app/a?x#y", "file:///srv/caf%C3%A9/a", " file:///srv/app",
			},
			out: []string{"/", "/srv", "/srv/app-keys", "/srv/app/..", "/srv/app/../k", "/x/srv/app", "file:///srv/app/%2e%2e/k", "file:///etc"},
			doubtful: []string{
				"", "srv/app", "~", "~ana/x", "$HOME/x", "/srv/app/a\x00", "/srv/app/a\n/etc", " /srv/app", "/srv/app ", `/srv/app/..\k`, `/srv\app`, `\\host\share`, `C:\srv\app`,
				"/srv/app/%2e%2e/k", "/SRV/app", "/srv/cafe\u0301/a", "https://a.example/srv/app", "file://host/srv/app", "file://srv/app", "file:srv/app", "file://",
				"file:///srv/app/%00", "file:///srv/app/%zz", "file:///srv/app/a#/../../k", "file:///srv/app/a%2Fb/../../k", "file:///srv/app/%252e%252e/k", "file:///srv/app/..%5Ck",
			},
		},
		{folders: []string{"/a/.ssh", "/a/config"}, out: []string{"/a/.sh"}, doubtful: []string{"/a/.ſsh/k", "/a/.ßh/k", "/a/conﬁg"}},
		{folders: []string{"/"}, in: []string{"/", "/a", "/..", "file:///"}, doubtful: []string{"a", ".", strings.Repeat("/a", maxPathBytes)}},
		{
			folders: []string{"./src"}, in: []string{"src", "./src/a", "x/../src/a"}, out: []string{"", ".", "srcs/a", "src/../k", "..a", "..", "src/../../k", "../a/b/src"},
			doubtful: []string{"/src", "../src", "../../a/b/SRC", "../app/src/a", `src\a`},
		},
		{folders: []string{"."}, in: []string{".", "a", "a/..", "..a", "./~", "notes: a.txt"}, doubtful: []string{"../a", "a/../..", "/a", "~/a", `..\a`, "C:a", `%TEMP%\a`, "s3://b/k"}},
		{folders: []string{".."}, in: []string{"a", "..", "../a"}, doubtful: []string{"../..", "../../a"}},
		{folders: []string{"../lib"}, in: []string{"../lib/a"}, out: []string{"lib"}, doubtful: []string{"../k"}},
		{
			folders: []string{`C:\Work`, `D:\`}, in: []string{`c:\work\a`, "C:/WORK", `C:\x\..\Work\a`, "file:///C:/Work/a", `d:\a`}, out: []string{`C:\Works`, `C:\Work\..\k`, `E:\Work`},
			doubtful: []string{"/Work", "C:Work", `C:\Work.\a`, `C:\Work\.. \k`, `C:\WORK~1`, `C:\Work::$INDEX_ALLOCATION\a`, `\\?\C:\Work`},
		},
	} {
		var s Set
		for _, folder := range c.folders {
			if err := s.Add(folder); err != nil {
				t.Fatal(err)
			}
		}
		for want, texts := range map[bool][]string{true: c.in, false: c.out} {
			for _, text := range texts {
				if got, doubt, dispute := s.Match(text); got != want || doubt+dispute != "" {
					t.Errorf("%q under %q = %v, %q; want %v", text, c.folders, got, doubt+dispute, want)
				}
			}
		}
		for _, text := range c.doubtful {
			if got, doubt, dispute := s.Match(text); doubt+dispute == "" {
				t.Errorf("%q under %q = %v; want a doubt", text, c.folders, got)
			}
		}
	}
}

func TestBadFoldersGetTheFix(t *testing.T) {
	for text, fix := range map[string]string{"": `"."`, "/srv/**": "wildcard", "~/.ssh": "in full", "file:///srv": "plain path", `src\a`: "plain path"} {
		if err := new(Set).Add(text); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("Add(%q) = %v, want %q", text, err, fix)
		}
	}
}
