// Package engine decides tool calls against a policy. Policy text goes in and
// decisions come out: it uses no network, store or clock.
package engine
