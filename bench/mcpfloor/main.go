// Command mcpfloor is the least that a stdio MCP server can do: it answers each line with one result.
package main

import (
	"bufio"
	"os"
)

func main() {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 16<<20); lines.Scan(); {
		if _, err := os.Stdout.WriteString(`{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"done"}]}}` + "\n"); err != nil {
			return
		}
	}
}
