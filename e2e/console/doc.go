// Package console tests the web console in Chromium, against the real binary.
package console
