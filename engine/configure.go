package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// Settings are the fields that Configure changes. One that is nil or empty stays as it is.
type Settings struct {
	ShadowMode *bool
	Autonomy   string
}

// Configure changes settings in the UTF-8 text of a valid policy, and keeps
// every other byte. A bare rule or list of rules has no place for a setting,
// and so gets a policy object around it.
func Configure(text string, settings Settings) (_ string, err error) {
	if settings.ShadowMode != nil {
		text, err = configure(text, "shadow_mode", &node{kind: jsondoc.Bool, text: strconv.FormatBool(*settings.ShadowMode)})
	}
	if err != nil || settings.Autonomy == "" {
		return text, err
	}
	level := strings.ToLower(settings.Autonomy)
	if !slices.Contains(autonomyLevels, level) {
		return "", fmt.Errorf("autonomy cannot be %s (%s)", quote(settings.Autonomy), suggest(level, autonomyLevels))
	}
	return configure(text, "autonomy", &node{kind: jsondoc.String, text: level})
}

// configure tries edits of the text, and takes the first that reads back as the same policy with that one field set.
func configure(text, field string, value *node) (string, error) {
	root, err := readTree(text)
	if err != nil {
		return "", err
	}
	e := newEditor(text, root, field, value)
	policy := root
	if root.kind == jsondoc.Array {
		policy = objectOf("rules", root)
	} else if isBareRule(root) {
		policy = objectOf("rules", &node{kind: jsondoc.Array, items: []*node{root}})
	}
	var edits []string
	switch old := policy.field(field); {
	case old == nil && value.text == "false", old != nil && strings.EqualFold(old.text, value.text):
		return text, nil
	case policy != root:
		edits = e.wrapped()
	case old != nil:
		edits = e.replaced()
	default:
		edits = e.inserted()
	}
	others := policy.jsonWithout(field)
	for _, edited := range edits {
		if got, err := readTree(edited); err == nil && bytes.Equal(got.jsonWithout(field), others) {
			if set := got.field(field); set != nil && set.kind == value.kind && set.text == value.text {
				return edited, nil
			}
		}
	}
	return "", fmt.Errorf("%s cannot be set in this text without changing more of it: edit the document, and write %s: %s", field, field, value.text)
}

func readTree(text string) (*node, error) {
	l := loader{version: sha256.New()}
	if root := l.read([]byte(text)); len(l.problems) == 0 {
		return root, nil
	}
	return nil, l.problems.inOrder()
}

func objectOf(key string, value *node) *node {
	return &node{kind: jsondoc.Object, items: []*node{{kind: jsondoc.String, text: key}, value}}
}

// jsonWithout spells an object less one of its fields.
func (n *node) jsonWithout(field string) []byte {
	rest := node{kind: jsondoc.Object}
	for key, value := range n.members() {
		if key.text != field {
			rest.items = append(rest.items, key, value)
		}
	}
	return rest.appendJSON(nil)
}
