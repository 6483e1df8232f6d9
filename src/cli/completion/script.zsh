#compdef PROGRAM
_PROGRAM() {
  local -a found
  found=(${(f)"$(PROGRAM __complete zsh "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ${#found} )); then
    compadd -S '' -- ${(M)found:#*=}
    compadd -- ${found:#*=}
  else
    _files
  fi
}
if [[ ${funcstack[1]-} == _PROGRAM ]]; then
  _PROGRAM "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
  compdef _PROGRAM PROGRAM
fi
