# shellcheck shell=bash
_PROGRAM() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    [[ $word != *= ]] || compopt -o nospace 2>/dev/null || true
    printf -v word %q "$word"
    COMPREPLY+=("${word//\\,/,}")
  done < <(PROGRAM __complete bash "${COMP_WORDS[@]:1:COMP_CWORD-1}" "${COMP_WORDS[COMP_CWORD]-}" 2>/dev/null)
}
complete -o default -F _PROGRAM PROGRAM
