package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/toolgate/toolgate/engine"
)

// Work runs what costs as much as a document is long: compiling, testing,
// comparing. Only a few run at once, so that decisions keep their share of the machine.
func (l *Library) Work(ctx context.Context, work func() error) error {
	if !l.admitted.TryAcquire(1) {
		return refuse(ErrLimit, "the server is busy with %d other policy documents: try again in a moment", maxWorking+maxWaiting)
	}
	defer l.admitted.Release(1)
	if err := l.working.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.working.Release(1)
	return work()
}

// Draft compiles a document that is not stored, and passes it to use, all as Work. The name, which may
// be empty, is for a document that has none. Mistakes in the document are an engine.Problems.
func (l *Library) Draft(ctx context.Context, name, document string, use func(*engine.Policy) error) error {
	if name != "" {
		if err := validateName(name); err != nil {
			return err
		}
	}
	if len(document) > maxDocumentBytes {
		return documentProblem(name, "too_large", fmt.Sprintf("the document has %d bytes, and a stored policy may have %d MiB", len(document), maxDocumentBytes>>20),
			"split it into several policies, or serve it with --policy")
	}
	return l.Work(ctx, func() error {
		policy, err := load(name, document)
		if err != nil {
			return err
		}
		return use(policy)
	})
}

// label stands where a file's name would in a message.
func label(name string) string { return cmp.Or(name, "document") }

func documentProblem(name, code, message, fix string) engine.Problems {
	return engine.Problems{{File: label(name), Line: 1, Column: 1, Code: code, Message: message, Fix: fix}}
}

func load(name, document string) (*engine.Policy, error) {
	policy, err := engine.LoadNamed(name, []byte(document))
	if problems, ok := errors.AsType[engine.Problems](err); ok {
		for i := range problems {
			problems[i].File = label(name)
		}
	}
	return policy, err
}

// Verify runs a policy's tests. It returns how many pass, and all for which the policy
// could not be stored under a name, or under its own if that is empty. The file is for messages.
func Verify(file, name string, policy *engine.Policy) (problems engine.Problems, passed int) {
	if name != "" && policy.Name() != name {
		problems = documentProblem(file, "name_mismatch", fmt.Sprintf("the document names the policy %q, and not %q", policy.Name(), name),
			`change or remove its "name"`)
	}
	report := policy.RunTests()
	for _, result := range report.Results {
		if result.Err != nil {
			problems = append(problems, engine.Problem{
				File: label(file), Line: result.Line, Column: 1, Code: "test_failed",
				Message: fmt.Sprintf("the test %q fails: %v", result.Name, result.Err),
			})
		}
	}
	return problems, report.Passed
}

// testRun says whether a document's tests must pass. They need not where they have passed
// with the same rules: nothing may stand in the way of a rollback, or of turning enforcement on.
type testRun bool

const (
	withTests    testRun = true
	withoutTests testRun = false
)

// prepare returns the entry of a document that compiles.
func (l *Library) prepare(ctx context.Context, name, document string, tests testRun) (entry *Entry, err error) {
	err = l.Draft(ctx, name, document, func(policy *engine.Policy) error {
		if tests == withTests {
			if problems, _ := Verify(policy.Name(), name, policy); len(problems) > 0 {
				return problems
			}
		}
		entry = newEntry(document, policy)
		entry.Bytes, entry.Sum = len(document), sumOf([]byte(document))
		return nil
	})
	return entry, err
}
