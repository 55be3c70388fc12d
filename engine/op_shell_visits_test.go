package engine_test

import "testing"

// Each script reaches some code twice, or by several ways, and only one of them does harm.
func TestShellReadsCodeAgainWhenItsStateDiffers(t *testing.T) {
	p := load(t, shellPreset)
	for script, want := range map[string]string{
		`f() { rm $1 a; }; f -f; f -r`:                                                              "recursive rm",
		`f() { rm $x a; }; x=-f; f; x=-r; f`:                                                        "recursive rm",
		`f() { rm $x a; }; g() { f; }; x=-f; f; g; x=-r; g`:                                         "recursive rm",
		`f() { x=-r; }; x=a; f; x=a; f; rm $x a`:                                                    "recursive rm",
		`f() { y=$x; }; x=a; y=a; f; while a; do y=a; f; rm $y a; x=-r; done`:                       "recursive rm",
		`f() { x=a; rm $x a; }; x=-r; (f); readonly x; f`:                                           "recursive rm",
		`f() { (a && x=-r; b $x); rm $x a; }; x=a; f; a && x=-r; f`:                                 "recursive rm",
		`f() { a && x=-r; b $x; }; g() { (f); rm $x a; }; x=a; g; a && x=-r; g`:                     "recursive rm",
		`f() { g -r; }; f; g() { rm $1 a; }; f`:                                                     "recursive rm",
		`f() { ls -r; }; f; alias ls=rm; f`:                                                         "recursive rm",
		`f() { a > sda; }; f; cd /dev; f`:                                                           "write to a device",
		`f() { cd /dev; }; (f); f; a > sda`:                                                         "write to a device",
		`f() { sh; }; f <<< ls; f <<< 'rm -r a'`:                                                    "recursive rm",
		`f() { rm "$x"; }; f; for y in $(find .); do f; done`:                                       "find that deletes",
		`f() { rm "$x"; }; g() { f; }; f; g; for y in $(find .); do g; done`:                        "find that deletes",
		`f() { find .; }; f | cat; f | xargs rm --`:                                                 "find that deletes",
		`f() { $x; }; alias a=f; (f)`:                                                               "unreadable script",
		`sudo --x sudo -s --x a <<< 'rm -r a'`:                                                      "recursive rm",
		`sudo --x sudo --x sudo --x rm -r a`:                                                        "recursive rm",
		`eval eval rm -r a`:                                                                         "recursive rm",
		`eval eval time rm -r a`:                                                                    "recursive rm",
		`eval eval x=-r; rm $x a`:                                                                   "recursive rm",
		`a ${x:-${y:+${z:-$(rm -r a)}}}`:                                                            "recursive rm",
		`while a; do while a; do while a; do x=$x.; done; tee $x; x=/dev/sda; done; done`:           "write to a device",
		`while a; do x=${y:-b}; a > $x/c; while a; do while a; do x=$x.; cd /dev; done; done; done`: "write to a device",
		`while a; do a > sda; cd /dev; done`:                                                        "write to a device",
	} {
		if got := shellOutcome(p.Decide(shellCall(t, script))); got != want {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
}

func TestShellLoopsOutliveTheParametersOfTheirCalls(t *testing.T) {
	const script = `f() { shift; echo "$@"; }; for i in a b; do f x "$i"; done`
	if d := load(t, shellPreset).Decide(shellCall(t, script)); !d.Verdict.Passes() {
		t.Errorf("%+v", d)
	}
}

func TestShellRemembersADeviceAmongManyValues(t *testing.T) {
	p := load(t, shellPreset)
	for script, want := range map[string]string{
		`for x in {a..z} {A..Z} /dev/sda; do tee $x; done`:                                           "undecidable",
		`cd /dev; for x in sd{a..z} sd{A..Z}; do cp a $x; done`:                                      "undecidable",
		`for x in {a..z} {A..Z} "a /dev/sda"; do tee $x; done`:                                       "undecidable",
		`for x in {a..z} {A..Z} /dev/; do tee ${x}sda; done`:                                         "undecidable",
		`for x in {a..z} {A..Z} ""; do tee $x/dev/sda; done`:                                         "undecidable",
		`a[0]=/dev/sda; tee ${a[0]}`:                                                                 "undecidable",
		`f() { tee "${@:$N}"; }; f a /dev/sda`:                                                       "undecidable",
		`parallel cp img ::: /dev/sda /dev/sdb`:                                                      "undecidable",
		`a[0]=/dev/sda; df | tee "$(date).log" "logs/$(date)"`:                                       "ordinary",
		`for d in /dev/sda /dev/sdb; do [[ -b $d ]] && smartctl -a $d | tee "$(basename $d)"; done`:  "ordinary",
		`for f in a/x.yml b/y.yml; do cp $f "deploy/dev/${f##*/}"; cp $f "$ROOT/dev/${f##*/}"; done`: "ordinary",
		`x=a/b; cp a "${x%/*}/dev/app.conf"`:                                                         "ordinary",
		`x=$ROOT/dev/a; while a; do x="$x b"; done; cp a "$(b)"`:                                     "ordinary",
		`x=/dev/null; while a; do x="$x b"; done; cp a "$(b)"`:                                       "ordinary",
		`cp a /dev/shm/; cd /dev/shm; cp a "$(date)"`:                                                "ordinary",
		`for x in {a..z} {A..Z} /dev/null; do tee $x; done`:                                          "ordinary",
	} {
		if got := shellOutcome(p.Decide(shellCall(t, script))); got != want {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
}
