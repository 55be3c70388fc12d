// Package e2e tests the toolgate binary against real peers. It is a module of
// its own, so that their libraries stay out of the product's go.mod.
package e2e
