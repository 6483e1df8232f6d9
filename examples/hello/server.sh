#!/bin/sh
# The smallest MCP server that agents accept, with one tool. A real one would use an SDK.
greeting=$(printf %s "${GREETING:-Hello}" | tr -d '\\"')

while IFS= read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id": *\([^,}]*\).*/\1/p')
  case $line in
    *'"initialize"'*)
      body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"hello","version":"1.0.0"}}' ;;
    *'"tools/list"'*)
      body='"result":{"tools":[{"name":"greet","description":"Greets the user","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*)
      body='"result":{"content":[{"type":"text","text":"'$greeting'!"}]}' ;;
    *)
      body='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$body"
done
