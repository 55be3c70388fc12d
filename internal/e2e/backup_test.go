package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/store/boltstore"
)

// operate runs the command line with a key, and returns its output. It must end with the status.
func operate(t *testing.T, key string, status int, args ...string) string {
	t.Helper()
	cmd := servertest.Command(servertest.Binary(t), []string{"TOOLGATE_OPERATOR_KEY=" + key}, args...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v ended with %d, want %d: %s", args, cmd.ProcessState.ExitCode(), status, output)
	}
	return string(output)
}

func serveFrom(t *testing.T, dir string) *servertest.Server {
	return servertest.Start(t, servertest.Config{Policy: policy, Args: []string{"--data-dir", dir}})
}

func copyFile(t *testing.T, from, to string) {
	check(t, os.WriteFile(to, readFile(t, filepath.Dir(from), filepath.Base(from)), 0o600))
}

// wantRestored has a server on data from before the token of deploy(1) was spent.
func wantRestored(t *testing.T, s *servertest.Server, waiting, token string) {
	agent, admin := dialBoth(t, s)
	admin.get(waiting, pending)
	agent.expect(withToken(deploy(1), token), "approval_token_invalid")
	agent.expect(withToken(deploy(1), agent.token(deploy(1), admin)), "approval_granted")
}

func TestASpentTokenDoesNotComeBackWithOldData(t *testing.T) {
	t.Parallel()
	const db = boltstore.FileName
	for name, putBack := range map[string]func(t *testing.T, backup, copied, dir string){
		"restore": func(t *testing.T, backup, _, dir string) {
			wantAll(t, operate(t, "", 0, "restore", backup, "--data-dir", dir, "--replace"), db+".replaced-")
		},
		"a backup copied into place": func(t *testing.T, backup, _, dir string) { copyFile(t, backup, filepath.Join(dir, db)) },
		"a copy of the file": func(t *testing.T, _, copied, dir string) {
			copyFile(t, filepath.Join(copied, db), filepath.Join(dir, db))
		},
		"a copy of the folder": func(t *testing.T, _, copied, dir string) {
			files, err := os.ReadDir(copied)
			check(t, err)
			for _, file := range files {
				copyFile(t, filepath.Join(copied, file.Name()), filepath.Join(dir, file.Name()))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, copied, backup := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "backup")
			s := serveFrom(t, dir)
			agent, admin := dialBoth(t, s)
			waiting, token := agent.hold(deploy(2)), agent.token(deploy(1), admin)
			operate(t, servertest.AdminKey, 0, "backup", backup, "--server", s.Addr)
			s.Kill()
			check(t, os.CopyFS(copied, os.DirFS(dir)))
			s = s.Restart()
			dial(t, s, "").expect(withToken(deploy(1), token), "approval_granted")
			s.Kill()

			putBack(t, backup, copied, dir)
			s = s.Restart()
			wantAll(t, s.Output(), "restored or copied")
			wantRestored(t, s, waiting, token)
			wantNone(t, s.Restart().Output(), "restored or copied")
		})
	}
}

// A container's restart may mount the folder elsewhere, and Kubernetes' fsGroup sets the mode of each file anew.
func TestARestartThatTouchesTheFolderLosesNothing(t *testing.T) {
	t.Parallel()
	dir, moved := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "data")
	s := serveFrom(t, dir)
	agent, admin := dialBoth(t, s)
	waiting, kept, token := agent.hold(deploy(2)), agent.token(deploy(3), admin), agent.token(deploy(1), admin)
	reviewer, _ := s.NewKey("dana", v1.Role_ROLE_REVIEWER)
	s.Kill()
	check(t, os.Rename(dir, moved))
	s = serveFrom(t, moved)
	dial(t, s, "").expect(withToken(deploy(3), kept), "approval_granted")
	s.Kill()

	if runtime.GOOS != "windows" {
		check(t, os.Chmod(filepath.Join(moved, "toolgate.anchor"), 0o400))
		check(t, os.Chmod(filepath.Join(moved, "toolgate.anchor"), 0o600))
		s = s.Restart()
		dial(t, s, reviewer).get(waiting, pending)
		wantRestored(t, s, waiting, token)
	}
}

func TestBackupAndRestoreRefuseRatherThanLoseData(t *testing.T) {
	t.Parallel()
	dir, backups := t.TempDir(), t.TempDir()
	s, backup, other := serveFrom(t, dir), filepath.Join(backups, "backup"), filepath.Join(backups, "other")
	id := dial(t, s, "").hold(deploy(1))
	reviewer, _ := s.NewKey("dana", v1.Role_ROLE_REVIEWER)
	wantAll(t, operate(t, reviewer, 2, "backup", backup, "--server", s.Addr), "PermissionDenied")
	if left, _ := os.ReadDir(backups); len(left) > 0 {
		t.Errorf("a failed backup left %v", left)
	}
	for range 2 {
		operate(t, servertest.AdminKey, 0, "backup", backup, "--server", s.Addr)
	}
	if info, err := os.Stat(backup); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}
	wantAll(t, operate(t, servertest.AdminKey, 2, "backup", filepath.Join(dir, boltstore.FileName), "--server", s.Addr), "is not a backup")
	wantAll(t, operate(t, "", 2, "restore", backup, "--data-dir", dir, "--replace"), "a server is using the data folder")
	wantAll(t, operate(t, "", 2, "serve", "--data-dir", dir, "--listen", "127.0.0.1:0"), "another server is using the data folder "+dir)
	later := dial(t, s, "").hold(deploy(2))
	s.Kill()

	wantAll(t, operate(t, "", 2, "restore", backup, "--data-dir", dir), "already has data", "--replace")
	whole := readFile(t, backups, "backup")
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for refusal, damaged := range map[string][]byte{"checksum": flipped, "cut short": whole[:len(whole)-1], "not a backup": nil} {
		check(t, os.WriteFile(other, damaged, 0o600))
		wantAll(t, operate(t, "", 2, "restore", other, "--data-dir", dir, "--replace"), refusal)
	}
	dial(t, s.Restart(), reviewer).get(later, pending)

	fresh := filepath.Join(t.TempDir(), "new")
	operate(t, "", 0, "restore", backup, "--data-dir", fresh)
	dial(t, serveFrom(t, fresh), reviewer).get(id, pending)
}

// This is the procedure of docs/storage.md.
func TestRedisIsBackedUpWithItsOwnTools(t *testing.T) {
	t.Parallel()
	redis, dir := redistest.Start(t), t.TempDir()
	if _, err := exec.LookPath("redis-cli"); err != nil {
		t.Skip("needs redis-cli")
	}
	s := servertest.Start(t, servertest.Config{Policy: policy, Redis: patiently(redis)})
	wantAll(t, operate(t, servertest.AdminKey, 2, "backup", filepath.Join(dir, "backup"), "--server", s.Addr), "redis-cli --rdb")
	dump := func() {
		if output, err := exec.Command("redis-cli", "-u", redis.URL(), "--rdb", filepath.Join(dir, "dump.rdb")).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	dump() // The first makes Redis change its replication id.
	agent, admin := dialBoth(t, s)
	waiting, token := agent.hold(deploy(2)), agent.token(deploy(1), admin)
	dump()
	agent.expect(withToken(deploy(1), token), "approval_granted")

	restored := redistest.Start(t)
	settings, err := restored.Client.ConfigGet(t.Context(), "dir").Result()
	check(t, err)
	restored.Kill()
	copyFile(t, filepath.Join(dir, "dump.rdb"), filepath.Join(settings["dir"], "dump.rdb"))
	restored.Restart()
	restored.Do("config", "set", "appendonly", "yes")
	wantRestored(t, servertest.Start(t, servertest.Config{Policy: policy, Redis: patiently(restored)}), waiting, token)
}
