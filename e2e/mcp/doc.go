// Package mcp tests toolgate mcp-proxy between the official MCP clients and servers.
package mcp
