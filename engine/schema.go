package engine

import _ "embed"

//go:embed policy.schema.json
var schema string

// Schema returns the JSON Schema of policy files, with which editors complete
// and check them. Load checks more: paths, patterns and addresses.
func Schema() string { return schema }
