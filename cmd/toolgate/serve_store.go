package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/boltstore"
	"github.com/toolgate/toolgate/store/redisstore"
)

// openStore opens Redis if one is named, and otherwise the embedded store.
func (o *serveOptions) openStore(cmd *cobra.Command) (store.Store, error) {
	if o.redis == "" {
		return o.openEmbedded()
	}
	// TOOLGATE_DATA_DIR may be an image's default, so only the flag is a contradiction.
	if cmd.Flags().Changed("data-dir") {
		return nil, errors.New("give --redis or --data-dir, not both: the state lives in one place")
	}
	redis, err := redisstore.Open(cmd.Context(), o.redis)
	if err != nil {
		return nil, err
	}
	risks, err := redis.Risks(cmd.Context())
	if err != nil {
		o.Logger.Warn("cannot read the settings of Redis", "error", err)
	}
	for _, risk := range risks {
		o.Logger.Warn(risk)
	}
	return redis, nil
}

func (o *serveOptions) openEmbedded() (store.Store, error) {
	folder, err := dataFolder(o.dataDir)
	if err != nil {
		return nil, err
	}
	embedded, err := boltstore.Open(folder)
	if errors.Is(err, boltstore.ErrLocked) {
		return nil, fmt.Errorf("another server is using the data folder %s: stop it, give this one its own with --data-dir, or let them share --redis", folder)
	} else if err != nil {
		return nil, err
	}
	o.Logger.Info("keeping state", "data_dir", folder)
	if embedded.Restored() {
		o.Logger.Warn("the data was restored or copied here, so approved holds return to pending", "data_dir", folder)
	}
	return embedded, nil
}

// dataFolder is the folder that --data-dir names, or the default one.
func dataFolder(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	parent, err := userDataDir()
	if err != nil {
		return "", fmt.Errorf("there is no default data folder (%w): name one with --data-dir", err)
	}
	return filepath.Join(parent, "toolgate"), nil
}

// userDataDir is where this user's programs keep their data.
func userDataDir() (string, error) {
	if folder := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(folder) {
		return folder, nil
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
