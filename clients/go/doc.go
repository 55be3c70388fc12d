// Package toolgate asks a Toolgate server before an agent's tool runs.
//
// [New] connects, and [Guard] wraps a tool function in one line:
//
//	transfer = toolgate.Guard(client, "payment.transfer", transfer)
//
// The wrapped tool runs only with arguments that the server let through. In
// every other case, an outage included, it returns a [*Stop], whose Message is
// written for the model.
//
// A program that relays calls as JSON text uses [Gate.Authorize], the step
// beneath Guard. The generated API is in the package gen/toolgate/v1, and works
// over [Client.Conn].
package toolgate
