package e2e_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/engine"
	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/boltstore"
	"github.com/toolgate/toolgate/store/storetest"
)

var update = flag.Bool("update", false, "write the stored data of the current format to testdata")

func writeStoredData(t *testing.T) {
	check(t, os.MkdirAll(currentFormat, 0o750))
	write := func(name string, data []byte) {
		check(t, os.WriteFile(filepath.Join(currentFormat, name), data, 0o600))
	}

	dir := t.TempDir()
	embedded, err := boltstore.Open(dir)
	check(t, err)
	write("embedded.json", fill(t, embedded))
	check(t, embedded.Close())
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err = zipper.Write(readFile(t, dir, boltstore.FileName))
	check(t, errors.Join(err, zipper.Close()))
	write(embeddedFile, zipped.Bytes())

	server := redistest.Start(t)
	write("redis.json", fill(t, storetest.Redis(t, patiently(server))))
	write(redisFile, commandsOf(t, server.Client))
}

// future is a store whose clock is far ahead, so that nothing that it writes comes due in a test.
type future struct {
	store.Store
	lead time.Duration
}

func (f *future) Now() store.Stamp {
	now := f.Store.Now()
	now.Time = now.Time.Add(f.lead)
	return now
}

func (f *future) Get(ctx context.Context, keys ...string) (store.Snapshot, error) {
	found, err := f.Store.Get(ctx, keys...)
	found.Time = found.Time.Add(f.lead)
	return found, err
}

func (f *future) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	for i := range tx.Writes {
		if tx.Writes[i].TTL > 0 {
			tx.Writes[i].TTL += f.lead
		}
	}
	return f.Store.Commit(ctx, tx)
}

// fill stores keys, a hold in each state, a policy with a used budget, and the events and audit entries of all that. It returns a told as JSON.
func fill(t *testing.T, backEnd store.Store) []byte {
	const day = 24 * time.Hour
	ctx, quiet, st := t.Context(), slog.New(slog.DiscardHandler), &future{backEnd, 50 * 365 * day}
	was := told{IDs: map[v1.ApprovalState]string{}, Tokens: map[v1.ApprovalState]string{}}

	ring, err := keys.Open(ctx, keys.Config{Store: st, Logger: quiet})
	check(t, err)
	var revoked keys.Key
	revoked, was.RevokedKey, err = ring.Create(ctx, keys.Key{Name: "retired", Role: keys.Agent})
	check(t, err)
	_, err = ring.Revoke(ctx, revoked.ID, "key_environment")
	check(t, err)
	_, was.Key, err = ring.Create(ctx, keys.Key{Name: "bot", Role: keys.Agent, Policy: "test"})
	check(t, err)
	caller, err := ring.Authenticate(ctx, was.Key)
	check(t, err)

	_, was.PayerKey, err = ring.Create(ctx, keys.Key{Name: "payer", Role: keys.Agent, Policy: "payments"})
	check(t, err)
	payer, err := ring.Authenticate(ctx, was.PayerKey)
	check(t, err)

	file := filepath.Join(t.TempDir(), "test.yaml")
	check(t, os.WriteFile(file, []byte(storedPolicy), 0o600))
	set, err := policies.Load(policies.Config{Paths: []string{file}, Store: st, Logger: quiet})
	check(t, err)
	for i, document := range storedVersions {
		_, err = set.Library().Put(ctx, policies.Edit{Name: "payments", By: audit.Actor{Name: "erin"}}, document, fmt.Sprint("edit ", i+1))
		check(t, err)
	}

	// Events go by the real clock. One of yesterday ends its segment, which then has summaries.
	log := events.Open(events.Config{Store: backEnd, Logger: quiet})
	log.Record(&events.Event{Time: time.Now().Add(-day), Policy: "test", RunID: "run-0", Tool: "db.drop", Arguments: "{}", Verdict: engine.Deny, ReasonCode: "rule_matched"}, nil)
	log.Flush(ctx)
	holds := approvals.New(st, approvals.Config{Logger: quiet})
	holds.Close() // With no sweeper the clock can be moved, and a list does the sweeping.
	decider := pipeline.New(pipeline.Config{Policies: set, Holds: holds, Ledger: budgets.New(st, budgets.Config{}), Events: log, Logger: quiet})
	owner := approvals.Viewer{Owner: caller.ID}
	for _, state := range []v1.ApprovalState{expired, used, rejected, approved, pending} {
		call := storedCall(state)
		request := &pipeline.Request{Call: engine.Call{Tool: call.GetToolName(), Arguments: call.GetArgumentsJson()}, AgentID: call.GetAgentId(), RunID: call.GetRunId()}
		id := decider.Decide(ctx, caller, request).GetApprovalId()
		if was.IDs[state] = id; state == pending {
			continue
		}
		_, _, err = holds.Resolve(ctx, approvals.Resolution{ID: id, Approve: state != rejected, Reviewer: "dana", Comment: "said by dana"})
		check(t, err)
		_, was.Tokens[state], err = holds.Get(ctx, owner, id, 0)
		check(t, err)
		if request.ApprovalToken = was.Tokens[state]; state == used {
			decider.Decide(ctx, caller, request)
		} else if state == expired {
			st.lead += 31 * day
			_, err = holds.List(ctx, owner, approvals.Query{})
			check(t, err)
		}
	}
	decider.Decide(ctx, payer, &pipeline.Request{Call: engine.Call{Tool: "pay", Arguments: `{"cents":700}`}, RunID: "run-2"})
	check(t, log.Close(ctx))
	text, err := json.MarshalIndent(was, "", "  ")
	check(t, err)
	return append(text, '\n')
}

// commandsOf returns the commands that make a Redis's data again, less its lifetimes.
func commandsOf(t *testing.T, client *redis.Client) []byte {
	var out bytes.Buffer
	command := func(words ...string) { fmt.Fprintln(&out, strings.Trim(fmt.Sprintf("%+q", words), "[]")) }
	ctx := t.Context()
	for _, key := range slices.Sorted(slices.Values(client.Keys(ctx, "*").Val())) {
		switch kind := client.Type(ctx, key).Val(); kind {
		case "string":
			command("SET", key, client.Get(ctx, key).Val())
		case "zset":
			for _, member := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				command("ZADD", key, fmt.Sprint(member.Score), member.Member.(string))
			}
		case "stream":
			for _, entry := range client.XRange(ctx, key, "-", "+").Val() {
				for field, value := range entry.Values {
					command("XADD", key, entry.ID, field, value.(string))
				}
			}
		default:
			t.Fatalf("cannot write out %s, which is a %q", key, kind)
		}
	}
	return out.Bytes()
}
