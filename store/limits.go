package store

import (
	"cmp"
	"fmt"
)

// The limits of the contract. Back ends check them before they write, since
// Redis cannot undo half a script.
const (
	MaxName    = 1024     // bytes in a name or an index member; neither may be empty
	MaxValue   = 32 << 20 // bytes in a record or a log entry
	MaxItems   = 2000     // keys in a Get, results of a read, members in a Write, steps in a Tx
	MaxCounter = 1 << 52  // size of a counter, a delta or a limit; Lua's numbers are exact up to twice this
)

// Validate is for back ends: it returns ErrInvalid for a transaction outside the limits.
func (tx *Tx) Validate() error {
	if steps := len(tx.Checks) + len(tx.Adds) + len(tx.Writes); steps > MaxItems {
		return invalid("a transaction has %d steps, and at most %d fit", steps, MaxItems)
	}
	var err error
	for _, check := range tx.Checks {
		err = cmp.Or(err, validateName(check.Key))
	}
	for i, add := range tx.Adds {
		if max(add.Delta, add.Max) > MaxCounter || min(add.Delta, add.Max) < -MaxCounter {
			return invalid("counter %q is out of range", add.Counter)
		}
		if tx.addsTwice(i) {
			return invalid("counter %q is named twice", add.Counter)
		}
		err = cmp.Or(err, validateName(add.Counter))
	}
	for i := range tx.Writes {
		err = cmp.Or(err, tx.Writes[i].validate())
	}
	return err
}

func (w *Write) validate() error {
	switch {
	case w.Op < OpPut || w.Op > OpAppend:
		return invalid("unknown kind of write %d", w.Op)
	case len(w.Value) > MaxValue:
		return invalid("a value has %d bytes, and at most %d fit", len(w.Value), MaxValue)
	case w.TTL < 0:
		return invalid("the lifetime of %q is negative", w.Name)
	case w.Op == OpAppend && w.Keep < 1:
		return invalid("log %q must keep an entry", w.Name)
	case (w.Op == OpIndex || w.Op == OpUnindex) && len(w.Members) == 0:
		return invalid("no members are given for index %q", w.Name)
	}
	return cmp.Or(validateName(w.Name), ValidateNames(w.Members...))
}

// ValidateNames is for back ends: it checks the keys of a Get, or the name of a log.
func ValidateNames(names ...string) error {
	if len(names) > MaxItems {
		return invalid("%d names are given, and at most %d fit", len(names), MaxItems)
	}
	for _, name := range names {
		if err := validateName(name); err != nil {
			return err
		}
	}
	return nil
}

// ValidateRead is for back ends: it checks the name and limit of a Range or a ReadLog.
func ValidateRead(name string, limit int) error {
	if limit < 1 || limit > MaxItems {
		return invalid("the limit is %d, and must be 1 to %d", limit, MaxItems)
	}
	return validateName(name)
}

func validateName(name string) error {
	if name == "" || len(name) > MaxName {
		return invalid("a name has %d bytes, and must have 1 to %d", len(name), MaxName)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
