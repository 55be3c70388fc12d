package detect

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// Each text is a frame, what is found in it, and the name of that.
func TestSeparatorsHideNothing(t *testing.T) {
	var cases [][3]string
	add := func(name, find string, frames ...string) {
		for _, frame := range frames {
			cases = append(cases, [3]string{frame, find, name})
		}
	}
	add("aws_secret_key", secretKey, "/#", "a /# b", "https://files.example/#", "https://files.example/v1/#?a=1", "s3://bucket/#/part/1",
		"/Users/JohnDoe/#.txt", "backup/#", "http://host:8080/#", "#/file", "#/", "a\n/tmp/#", `C:\keys\#`, "?k%3D#%26", "%2F#", "%253D#", "a%20/#", "fs.#", "get_#", "key-#", "a\t#", "a\f#",
		`printf 'a\0#'`, `sed 's|\(k=\).*|\1#|'`)
	add("aws_secret_key", random36+"Zz9x", "/secret/#")
	add("aws_secret_key", "/"+random36+"+9x", "key #")
	add("bearer_token", random36, "Bearer\t#", "a\nBearer\r\n\t#\n", "Bearer \t #", "Bearer%09#", "Bearer%20%20#", "%253DBearer%2520#", "h=Bearer+#&a", "bearer bearer #")
	add("openai_key", "sk-"+random36, "%253D#", `\x1b#`, "\x1b[1;32m#\x1b[0m", `\e[m#`)
	add("bearer_token", "00D5g000004!"+random36, "Bearer #", "use Bearer #!")
	add("private_key", pemBegin+"\r\n"+random36+"\r\n"+random36, "#")
	add(credential, "hunter2", "password\t=\t#", "--password\t#", "a\npwd=#", "a\tpin:\t#", "{\"pin\"\t:\n\t\"#\"}", `C:\token=#`, "a%26pwd=#")
	for _, c := range cases {
		in, want := strings.Replace(c[0], "#", c[1], 1), strings.Replace(c[0], "#", "[redacted:"+c[2]+"]", 1)
		for range maxNesting {
			in, want = quote(in), quote(want)
			if got, _, _ := Mask(in, math.MaxInt); got != want {
				t.Errorf("%s became %s, want %s", in, got, want)
				break
			}
		}
	}
	if got, want := MaskText(accessKey+"/"+secretKey), "[redacted:aws_access_key]/[redacted:aws_secret_key]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKeysInPathsAreToldFromOtherBase64(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	generate := func(size int) string {
		data := make([]byte, size)
		_, _ = random.Read(data)
		return base64.RawStdEncoding.EncodeToString(data)[:size]
	}
	const tries = 20_000
	finds := func(frame string, size int, spell *strings.Replacer) (n int) {
		for range tries {
			if text := fmt.Sprintf(frame, spell.Replace(generate(size))); strings.Contains(MaskText(text), "aws_secret_key") {
				n++
			}
		}
		return n
	}
	standard, inURL := strings.NewReplacer(), strings.NewReplacer("+", "-", "/", "_")
	alone, inPath := finds("%s", 40, standard), finds("https://files.example/keys/%s", 40, standard)
	if t.Logf("of %d keys, %d are found alone and %d in a path", tries, alone, inPath); inPath < alone*9/10 {
		t.Error("too few")
	}
	for frame, sizes := range map[string][]int{"%s": {43, 44, 48, 64, 76, 86, 1000}, "sha384-%s": {64}, "/9j/%s": {72}} {
		for _, size := range sizes {
			if n := finds(frame, size, standard); n > tries/400 {
				t.Errorf("%s of %d characters of base64: %d finds", frame, size, n)
			}
		}
	}
	if n := finds("256 SHA256:%s ana (ED25519)", 43, standard); n > 0 {
		t.Errorf("%d SSH fingerprints are taken for keys", n)
	}
	for _, frame := range []string{"https://drive.example/file/d/%s/view", "https://docs.example/document/d/%s/edit", "/t/p/original/%s.jpg", "/Users/%s"} {
		for _, size := range []int{22, 27, 33, 34, 40, 44} {
			if n := finds(frame, size, inURL); n > tries/500 {
				t.Errorf("%s with an id of %d characters: %d finds", frame, size, n)
			}
		}
	}
}
