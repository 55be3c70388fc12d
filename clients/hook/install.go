package hook

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/strictjson"
)

const maxSettings = 16 << 20

// SettingsFile is where the agent reads its hooks: for the project in the working folder, or for the user.
func (a Agent) SettingsFile(forUser bool) (string, error) {
	folder, file, variable := ".claude", "settings.json", "CLAUDE_CONFIG_DIR"
	if a == Codex {
		folder, file, variable = ".codex", "hooks.json", "CODEX_HOME"
	}
	if !forUser {
		return filepath.Join(folder, file), nil
	}
	if moved := os.Getenv(variable); moved != "" {
		return filepath.Join(moved, file), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, folder, file), err
}

// CheckHooksRun fails if the agent's settings for the working folder switch all hooks off.
func (a Agent) CheckHooksRun() error {
	if a != ClaudeCode {
		return nil
	}
	project, _ := a.SettingsFile(false)
	user, _ := a.SettingsFile(true)
	// The first file that has the setting decides. One that cannot be read has none.
	for _, path := range []string{filepath.Join(filepath.Dir(project), "settings.local.json"), project, user} {
		text, _, _ := readSettings(path)
		setting := strictjson.Read(bytes.TrimPrefix(text, []byte(byteOrderMark))).Root().Object().Get(offSwitch)
		if setting.Kind() == 't' {
			return fmt.Errorf("%s %s", path, switchedOff)
		} else if setting.Present() {
			break
		}
	}
	return nil
}

// Install puts the hook in a settings file, and reports whether that changed it.
// The file is replaced in one step, behind any symbolic link, with its mode and owner kept.
func (a Agent) Install(path string, entry Entry) (changed bool, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s is left as it is: %w", path, err)
		}
	}()
	if !utf8.ValidString(a.command(entry)) {
		return false, errors.New("JSON cannot hold a path that is not UTF-8")
	}
	target, err := followLinks(path)
	if err != nil {
		return false, err
	}
	before, info, err := readSettings(target)
	if err != nil {
		return false, err
	}
	after, err := a.withEntry(before, entry)
	if err != nil || bytes.Equal(before, after) {
		return false, err
	}
	if info != nil && info.Mode().Perm()&0o200 == 0 {
		return false, errors.New("it is read-only")
	}
	err = replace(target, after, info)
	return err == nil, err
}

// followLinks is filepath.EvalSymlinks for a file that need not exist. It makes the file's folder.
func followLinks(path string) (string, error) {
	for range 40 {
		folder, name := filepath.Split(path)
		if err := os.MkdirAll(folder+".", 0o755); err != nil {
			return "", err
		}
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(folder, name)
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // It is no link.
		}
		if path = link; !filepath.IsAbs(link) {
			path = folder + string(filepath.Separator) + link
		}
	}
	return "", errors.New("its symbolic links form a loop")
}

// readSettings returns no info for a file that does not exist.
func readSettings(path string) ([]byte, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("it is not a regular file")
	case info.Size() > maxSettings:
		return nil, nil, fmt.Errorf("it is over %d MiB", maxSettings>>20)
	}
	text, err := os.ReadFile(path)
	return text, info, err
}

func replace(path string, text []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o644)
	if old != nil {
		mode = old.Mode().Perm()
	}
	draft, err := os.OpenFile(path+"."+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if old != nil {
		err = errors.Join(keepOwner(draft, old), draft.Chmod(mode))
	}
	if err == nil {
		_, err = draft.Write(text)
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
