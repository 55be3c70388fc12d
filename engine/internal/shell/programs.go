package shell

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// program is what is known of a program or of one of its subcommands. Lists of
// options are separated by spaces. An option in none of them is read both as a
// switch and as taking a value.
type program struct {
	switches string // take no value
	valued   string // take a value, in the same word or the next
	optional string // take a value only in the same word
	code     string // take a value that is a shell script
	inert    string // keep the program from running its command
	hiding   string // change what other commands run: the script is undecidable

	// wordOptions: options are whole words after one dash, and "--" does not end them.
	wordOptions bool
	// loneDash: "-" is an option, not an operand.
	loneDash bool
	// removes: the program removes the files that it is given.
	removes bool

	// runs reads the command that follows the options and skip operands.
	runs func(*reader, invocation)
	skip int
	// does reads anything else that the program does with its arguments.
	does func(*reader, invocation)

	// Filled in from the above.
	options     map[string]optionKind
	letters     [128]optionKind
	longOptions []string
	subcommands map[string]*program
}

const (
	dockerValued = "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network --net --entrypoint " +
		"--platform --mount -l --label -h --hostname -m --memory --cpus --gpus --add-host --restart --pull --index --detach-keys " +
		"--shm-size --cap-add --cap-drop --ipc --pid --uts --userns --security-opt --device --dns --expose --link --tmpfs --ulimit --sysctl " +
		"--runtime --group-add --volumes-from --log-driver --log-opt --health-cmd --health-interval --health-retries --health-timeout " +
		"--memory-swap --cpuset-cpus --pids-limit --stop-signal --stop-timeout --cidfile --network-alias --ip -a --attach -c --cpu-shares"
	dockerSwitches = "-i -t -d -T -P -q --interactive --tty --detach --rm --privileged --init --read-only --no-deps --build --service-ports --no-healthcheck"
	composeValued  = "-f --file -p --project-name --profile --env-file --project-directory"
	kubeValued     = "-n --namespace --context --cluster --kubeconfig --user -s --server --token --as -c --container -f --filename -l --selector -o --output"
	findValued     = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -type -xtype -fstype " +
		"-user -group -uid -gid -perm -size -links -inum -samefile -context -used -maxdepth -mindepth -D -files0-from " +
		"-atime -ctime -mtime -amin -cmin -mmin -newer -anewer -cnewer -newermt -newerat -newerct -printf -fprintf -fprint -fprint0 -fls"
)

// table is everything known of programs. A key lists names separated by commas; "git push" is a subcommand.
func table() map[string]*program {
	return map[string]*program{
		// Shells and the builtins that run code or set variables.
		"sh,bash,zsh,dash,ksh,ash,mksh,ksh93,rbash,hush,posh,yash,fish,csh,tcsh": {does: shellProgram},

		"declare,typeset,local,export,readonly": {does: declareBuiltin},

		"eval":                          {does: evalBuiltin},
		"source,.":                      {does: sourceBuiltin},
		"trap":                          {does: trapBuiltin},
		"alias":                         {does: aliasBuiltin},
		"set":                           {does: setBuiltin},
		"shift":                         {does: shiftBuiltin},
		"unset":                         {does: unsetBuiltin},
		"getopts":                       {does: getoptsBuiltin},
		"printf":                        {does: printfBuiltin},
		"test,[,let":                    {does: evaluatingBuiltin},
		"cd,pushd":                      {does: cdBuiltin},
		"read":                          {does: readBuiltin, valued: "-a -d -i -n -N -p -t -u"},
		"mapfile,readarray":             {does: readBuiltin, valued: "-d -n -O -s -u -c", code: "-C"},
		"compgen,complete":              {code: "-C"},
		"hash":                          {hiding: "-p"},
		"enable":                        {hiding: "-f -n"},
		"fc":                            {hiding: "-s -e"},
		"command":                       {runs: runsHere, switches: "-p", inert: "-v -V"},
		"builtin,noglob,nocorrect,-,--": {runs: runsHere},
		"exec":                          {runs: runsCommand, switches: "-c -l", valued: "-a"},

		// Wrappers that change the user, the environment or the limits.
		"sudo": {
			runs: runsWithAssignments, inert: "-l --list -e --edit -V --version",
			switches: "-A -b -B -E -H -i -k -K -n -N -P -s -S -v --login --shell --stdin --non-interactive --set-home --background",
			valued:   "-u -g -h -p -r -t -C -D -R -T -U --user --group --host --prompt --role --type --close-from --chdir --chroot --command-timeout",
			optional: "--preserve-env",
		},
		"doas": {runs: runsWithAssignments, switches: "-n -s -L", valued: "-u -a -C"},
		"env": {
			runs: runsWithAssignments, does: envSplit, loneDash: true, switches: "-i -0 -v --ignore-environment --null --debug",
			valued: "-u -C -S -P -a --unset --chdir --split-string --argv0",
		},
		"su,runuser": {
			runs: runsAsUser, loneDash: true, switches: "-l -m -p -f -P --login --preserve-environment --pty",
			valued: "-s -g -G -u -w --shell --group --supp-group --user", code: "-c --command --session-command",
		},
		"sg":                          {runs: runsScript, skip: 1, loneDash: true, code: "-c"},
		"gosu,su-exec,setarch,repeat": {runs: runsCommand, skip: 1},
		"pkexec,run0":                 {runs: runsCommandOrShell, valued: "-u --user"},
		"chroot":                      {runs: runsCommandOrShell, skip: 1, valued: "--userspec --groups", switches: "--skip-chdir"},
		"unshare":                     {runs: runsCommandOrShell, switches: "-m -u -i -n -p -U -C -T -f -r -c", valued: "-R -w -S -G"},
		"nsenter":                     {runs: runsCommandOrShell, switches: "-a -F", optional: "-m -u -i -n -p -U -C -T -r -w", valued: "-t -S -G --target"},
		"fakeroot,firejail":           {runs: runsCommandOrShell},
		"timeout,gtimeout":            {runs: runsCommand, skip: 1, switches: "-v -f -p --foreground --preserve-status --verbose", valued: "-s -k --signal --kill-after"},
		"nice":                        {runs: runsCommand, switches: "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", valued: "-n --adjustment"},
		"ionice":                      {runs: runsCommand, switches: "-t", valued: "-c -n --class --classdata", inert: "-p -P -u"},
		"taskset":                     {runs: runsCommand, skip: 1, switches: "-a -c --cpu-list", inert: "-p --pid"},
		"chrt":                        {runs: runsCommand, skip: 1, switches: "-b -f -i -o -r", inert: "-p --pid"},
		"setsid":                      {runs: runsCommand, switches: "-c -f -w --ctty --fork --wait"},
		"stdbuf":                      {runs: runsCommand, valued: "-i -o -e --input --output --error"},
		"time":                        {runs: runsCommand, switches: "-p -v -a -q -l --verbose --portability", valued: "-f -o --format --output"},
		"flock":                       {runs: runsCommand, skip: 1, switches: "-s -x -e -u -n -o -F --nonblock --shared --exclusive", valued: "-w -E --timeout --wait", code: "-c --command"},
		"watch":                       {runs: runsWatched, switches: "-b -c -e -g -p -t -w -x --exec --color --no-title", optional: "-d --differences", valued: "-n -q --interval"},
		"script":                      {code: "-c --command"},
		"strace,ltrace":               {runs: runsCommand, switches: "-f -c -t -T -r -v -y -q", valued: "-e -o -p -s -u -E -P"},
		"sshpass":                     {runs: runsCommand, switches: "-e -v", valued: "-p -f -d -P"},
		"xvfb-run":                    {runs: runsCommand, switches: "-a --auto-servernum", valued: "-s -n -e -f --server-args"},
		"entr":                        {runs: runsCommand, switches: "-a -c -d -n -p -r -s -z"},
		"at,batch":                    {does: runsStdin},
		"hyperfine":                   {runs: runsEachScript, valued: "-w -r -m -M --warmup --runs", code: "-p -s -c --prepare --setup --cleanup"},
		"cross-env":                   {runs: runsWithAssignments},

		"nohup,busybox,toybox,coreutils,caffeinate,chronic,unbuffer,eatmydata,valgrind,tini,dumb-init":    {runs: runsCommand},
		"systemd-run,setpriv,prlimit,numactl,proxychains,proxychains4,torsocks,rlwrap,watchexec,wsl,arch": {runs: runsCommand},

		// Programs that run a command on what they find or are fed.
		"find,gfind,bfs": {does: findProgram, wordOptions: true, valued: findValued},
		"fd,fdfind":      {does: fdProgram, valued: "-x -X --exec --exec-batch -e -t -d -E"},
		"xargs,gxargs": {
			runs: runsXargs, optional: "-i -e -l --replace --eof --max-lines",
			switches: "-0 -r -t -p -x -o --null --no-run-if-empty --verbose --interactive --exit --open-tty",
			valued:   "-a -d -E -I -J -L -n -P -R -s -S --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var",
		},
		"parallel": {
			runs: runsParallel, inert: "--version --citation",
			switches: "-0 -k -m -q -r -u -v -X --null --keep-order --quote --bar --eta --progress --tag --pipe --xargs --tty --dry-run --will-cite --gnu --no-notice",
			valued:   "-a -C -d -I -j -L -n -N -P -S --arg-file --colsep --delimiter --replace --jobs --max-args --sshlogin --joblog --halt --timeout",
		},

		// Programs that run a command somewhere else.
		"ssh,autossh": {
			runs: runsScript, does: sshOptions, skip: 1, inert: "-N -G -V",
			switches: "-4 -6 -A -a -C -f -g -K -k -M -n -q -s -T -t -v -X -x -Y -y",
			valued:   "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
		},
		"scp,sftp":              {does: sshOptions, valued: "-o"},
		"rsync":                 {code: "-e --rsh --rsync-path", valued: "-f -B -T -M --filter --exclude --include"},
		"vagrant ssh":           {code: "-c --command"},
		"gcloud compute ssh":    {code: "--command"},
		"adb shell":             {runs: runsScript},
		"docker,podman,nerdctl": {valued: "-H --host -c --context --config -l --log-level", switches: "-D --debug --tls --tlsverify"},

		"docker compose,podman compose,docker-compose,podman-compose": {valued: composeValued},
		"docker exec,docker container exec,docker compose exec,docker-compose exec,podman exec,podman compose exec,podman-compose exec,nerdctl exec": {
			runs: runsCommand, skip: 1, switches: dockerSwitches, valued: dockerValued,
		},
		"docker run,docker container run,docker compose run,docker-compose run,podman run,podman compose run,podman-compose run,nerdctl run": {
			runs: runsContainer, skip: 1, switches: dockerSwitches, valued: dockerValued,
		},
		"kubectl,oc": {valued: kubeValued},
		"kubectl exec,kubectl run,kubectl debug,oc exec,oc rsh,lxc exec,incus exec": {
			runs: runsCommand, skip: 1, switches: "-i -t -q --stdin --tty --quiet --rm --command", valued: kubeValued + " --image --restart --env",
		},
		"tmux": {valued: "-L -S -f", code: "-c"},
		"tmux new,tmux new-session,tmux new-window,tmux neww,tmux split-window,tmux splitw,tmux run-shell": {
			runs: runsCommand, switches: "-d -A -h -v -b -P", valued: "-s -n -t -c -e -x -y -F -l",
		},
		"tmux send-keys,tmux send": {runs: runsTyped, switches: "-l -R", valued: "-t -N"},
		"screen":                   {runs: runsCommand, switches: "-d -m -D -L -A", valued: "-S -c -t -p -r -x", inert: "-X"},

		// Project runners.
		"npx,bunx,npm exec,pnpm exec,pnpm dlx,yarn exec": {runs: runsCommand, switches: "-y -r --yes --no-install", valued: "-p --package", code: "-c --call"},
		"uv run,poetry run,pipenv run,pdm run,hatch run,pixi run,conda run,mamba run,micromamba run,bundle exec,pyenv exec,rbenv exec,asdf exec": {
			runs: runsCommand, switches: "-q -m --frozen --locked --no-sync --no-project --all-extras --dev --no-capture-output",
			valued: "-n -p --name --prefix --with --python --extra --group --project --directory --package --env-file",
		},
		"direnv exec": {runs: runsCommand, skip: 1},
		"nix-shell":   {code: "--run --command"},
		"tar":         {code: "-I --use-compress-program --to-command", valued: "-f -C -T -X", switches: "--to-stdout"},

		// Git.
		"git": {
			does: gitSettings, valued: "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source",
			switches: "-p -P --paginate --no-pager --bare --no-optional-locks --no-replace-objects --literal-pathspecs",
		},
		"git push": {
			switches: "-f -u -n -q -v -d -4 -6 --force --tags --all", optional: "--force-with-lease --signed",
			valued: "-o --push-option --repo --recurse-submodules", code: "--receive-pack --exec",
		},
		"git clean":             {switches: "-d -f -i -n -q -x -X --force", valued: "-e --exclude"},
		"git reset":             {switches: "-q -p -N", valued: "--pathspec-from-file"},
		"git commit":            {valued: "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer", optional: "-S -u"},
		"git tag,git merge":     {valued: "-m -F --message --file"},
		"git checkout":          {valued: "-b -B --orphan"},
		"git switch":            {valued: "-c -C --create --orphan"},
		"git log":               {valued: "-n -S -G --grep --author --since --until"},
		"git rebase":            {valued: "-s -X --onto", code: "-x --exec"},
		"git difftool":          {code: "-x --extcmd"},
		"git clone":             {valued: "-b -o -c", code: "-u --upload-pack"},
		"git fetch,git pull":    {code: "--upload-pack"},
		"git filter-branch":     {code: "--tree-filter --index-filter --env-filter --msg-filter --commit-filter --parent-filter --setup"},
		"git config":            {does: gitConfig, valued: "-f --file --type"},
		"git bisect run":        {runs: runsCommand},
		"git submodule foreach": {runs: runsScript, switches: "-q --quiet --recursive"},

		// Programs whose own options matter to patterns.
		"rm,grm":             {removes: true, switches: "-d -f -i -I -r -R -v"},
		"unlink,rmdir,shred": {removes: true},
		"chmod,chown,chgrp":  {switches: "-c -f -v -h -R -H -L -P", valued: "--reference --from"},
		"dd,gdd,dcfldd":      {does: writesOperands("of=", false)},
		"tee":                {does: writesOperands("", false)},
		"cp":                 {does: writesOperands("", true), valued: "-t -S"},
		"head,tail":          {valued: "-n -c"},
		"sort":               {valued: "-k -t -o -S -T"},
		"sed":                {valued: "-e -f --expression --file", optional: "-i --in-place"},
		"grep,egrep,fgrep":   {valued: "-e -f -m -A -B -C --regexp --file"},
		"curl":               {valued: "-X -H -d -o -u -A -F -T -w --request --header --data --output --user"},
	}
}

var unknownProgram = &program{}

// known is a program of the table. It is put together when a script first runs it,
// since a hook lives for one script and would spend more on the table than on that.
type known struct {
	once    sync.Once
	rows    []row
	program *program
}

// row is the table's entry for a program, or for the subcommand that path names.
type row struct {
	path  string
	entry *program
}

var programs struct {
	once   sync.Once
	byName map[string]*known
}

func indexPrograms() {
	entries := table()
	programs.byName = make(map[string]*known, 2*len(entries))
	for _, names := range slices.Sorted(maps.Keys(entries)) {
		for name := range strings.SplitSeq(names, ",") {
			name, path, _ := strings.Cut(name, " ")
			k := programs.byName[name]
			if k == nil {
				k = new(known)
				programs.byName[name] = k
			}
			k.rows = append(k.rows, row{path, entries[names]})
		}
	}
}

// programNamed returns nil for a program that is not in the table.
func programNamed(name string) *program {
	programs.once.Do(indexPrograms)
	k := programs.byName[name]
	if k == nil {
		return nil
	}
	k.once.Do(k.assemble)
	return k.program
}

func (k *known) assemble() {
	k.program = &program{}
	for _, row := range k.rows {
		p := k.program
		for word := range strings.FieldsSeq(row.path) {
			if p.subcommands == nil {
				p.subcommands = map[string]*program{}
			}
			if p.subcommands[word] == nil {
				p.subcommands[word] = &program{}
			}
			p = p.subcommands[word]
		}
		p.fill(*row.entry)
	}
}

func (p *program) fill(entry program) {
	entry.subcommands, entry.options = p.subcommands, map[string]optionKind{}
	*p = entry
	for kind, list := range []string{isSwitch: p.switches, isInert: p.inert, isHiding: p.hiding, isOptional: p.optional, isValued: p.valued, isCode: p.code} {
		for option := range strings.FieldsSeq(list) {
			p.options[option] = optionKind(kind)
			if strings.HasPrefix(option, "--") {
				p.longOptions = append(p.longOptions, option)
			} else if len(option) == 2 {
				p.letters[option[1]] = optionKind(kind)
			}
		}
	}
}
