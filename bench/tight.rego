# What `autonomy: tight` stops, as far as patterns can say it. Toolgate parses the script instead.
package hook

default allowed := false

allowed if count(deny) == 0

shell_tools := {"Bash", "bash", "shell", "Shell", "Monitor", "run_shell_command"}

destructive := {
	"recursive rm": `\brm\s+(\S+\s+)*(-\w*[rR]|--recursive)`,
	"find that deletes": `\bfind\s.*\s-delete\b`,
	"disk wipe": `\b(mkfs\S*|wipefs|shred)\s`,
	"write to a device": `(\bof=|>\s*)/dev/(sd|nvme|disk)`,
	"fork bomb": `\(\)\s*\{.*\|.*&\s*\}`,
	"recursive chmod or chown of /": `\bch(mod|own)\s+-\w*R.*\s/(\s|$)`,
	"git push --force": `\bgit\s+push\s.*(-f|--force)(\s|$)`,
	"git reset --hard": `\bgit\s+reset\s.*--hard`,
	"git clean -f": `\bgit\s+clean\s.*-\w*f`,
}

secrets := {
	"aws_access_key": `\bA[KS]IA[A-Z0-9]{16}\b`,
	"openai_key or anthropic_key": `\bsk-[\w-]{20,}`,
	"github_token": `\b(gh[pousr]|github_pat)_\w{20,}`,
	"slack_token": `\bxox[a-z]-[\w-]{10,}`,
	"private_key": `-----BEGIN [A-Z ]*PRIVATE KEY`,
	"jwt": `\beyJ[\w-]+\.[\w-]+\.[\w-]+`,
	"bearer_token": `(?i)\bbearer\s+[\w.~+/=-]{16,}`,
	"url_password": `://[^\s/:@]+:[^\s/@]+@`,
}

networks := ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"]

deny contains "PowerShell or cmd" if lower(input.tool_name) in {"powershell", "pwsh", "cmd"}

deny contains label if {
	input.tool_name in shell_tools
	some label, pattern in destructive
	regex.match(pattern, input.tool_input.command)
}

deny contains label if {
	walk(input.tool_input, [_, text])
	is_string(text)
	some label, pattern in secrets
	regex.match(pattern, text)
}

hosts contains host if {
	walk(input.tool_input, [path, url])
	path[count(path) - 1] in {"url", "uri", "endpoint"}
	host := lower(regex.find_all_string_submatch_n(`//([^/:]+)`, url, 1)[0][1])
}

deny contains "internal address" if net.cidr_contains(networks[_], hosts[_])

deny contains "internal name" if hosts[_] in {"localhost", "metadata", "metadata.google.internal"}
