package shell

import (
	"regexp"
	"strings"
	"sync"
)

// gitSettings reads git -c, by which a command line can define aliases and name programs to run.
func gitSettings(r *reader, in invocation) {
	for arg := in.scan(); arg.next() && arg.option != ""; {
		switch arg.full {
		case "-c":
			r.gitSetting(arg.value, splitWord)
		case "--config-env":
			key, _, _ := strings.Cut(arg.value, "=")
			r.gitSetting(key+"="+opaqueWord, splitWord)
		}
	}
}

// gitConfig reads a setting that git config stores for later commands.
func gitConfig(r *reader, in invocation) {
	if n := len(in.args); n >= 2 && marksIn(in.args[n-2]) == 0 {
		r.tentatively(func() { r.gitSetting(in.args[n-2]+"="+in.args[n-1], envListWord) })
	}
}

var gitCodeKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(pager\.|core\.(pager|editor|sshcommand|fsmonitor|askpass)$|sequence\.editor$|diff\.external$)|\.(command|cmd|textconv|clean|smudge|process|driver)$`)
})

// gitSetting reads key=value. aliasArgs stands for the arguments that an alias will get.
func (r *reader) gitSetting(setting, aliasArgs string) {
	key, value, _ := strings.Cut(setting, "=")
	key = strings.ToLower(key)
	script, isScript := strings.CutPrefix(value, "!")
	switch {
	case marksIn(key)&runtimeMade != 0:
		r.giveUp(causeCode)
	case strings.HasPrefix(key, "alias."):
		if !isScript {
			script = "git " + value
		}
		r.childShell(script+` "$@"`, "git", aliasArgs)
	case gitCodeKey().MatchString(key), isScript && strings.HasSuffix(key, ".helper"):
		r.childShell(script)
	case key == "clean.requireforce":
		r.runProgram([]string{"git", "clean", "--force"})
	case strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".push"):
		r.runProgram([]string{"git", "push", value})
	case strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".mirror"):
		r.runProgram([]string{"git", "push", "--mirror"})
	}
}
