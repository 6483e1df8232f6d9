#!/usr/bin/env bash
# A scripted worker. A test's own script for ROLE.SLICE or ROLE takes the place of the usual behaviour.
# It sees $slice, and in $n how many times this role has been called for that slice.
# shellcheck disable=SC2317,SC2119,SC2120 # The tests' scripts call these functions.
role=$AGENT_PACK_CREW_ROLE slice=$AGENT_PACK_CREW_SLICE
[ "$role" = scout ] && slice=$$
n=1
until (set -C && : >"$CREW/calls/$role.$slice.$n") 2>/dev/null; do n=$((n + 1)); done
prompt=$CREW/calls/$role.$slice.$n
cat >"$prompt"
echo "$role.$slice.$n $*" >>"$CREW/started"

report() {
  local evidence
  evidence=$(seq -s, -f '{"criterion":%g,"met":true,"evidence":"ran it"}' 8)
  echo "{\"status\":\"${1:-done}\",\"summary\":\"${2:-Wrote it}\",\"evidence\":[$evidence],\"checkpoint\":\"${3:-}\"}"
}
finding() { echo "{\"findings\":[{\"severity\":\"$1\",\"place\":\"$slice.txt:1\",\"problem\":\"$2\",\"fix\":\"Mend it\"}]}"; }
await() { for _ in $(seq 3000); do [ -e "$CREW/$1" ] && return; sleep 0.01; done; exit 9; }
usual() {
  case $role in
  classifier) echo '{"level":"medium","reason":"it needs a plan"}' ;;
  scout | ui-prototyper) echo '{"summary":"Found it","details":"It is in base.txt"}' ;;
  planner) if grep -q 'Make no plan' "$prompt"; then echo '{"summary":"An old cache","details":"Clear it"}'; else cat "$CREW/plan.json"; fi ;;
  plan-reviewer) echo '{"verdict":"approve"}' ;;
  executor) echo "turn $n" >"$slice.txt" && report ;;
  adversary) mkdir -p tests && echo case >"tests/$slice-$n" && echo "{\"tests\":[\"tests/$slice-$n\"],\"broken\":[]}" ;;
  *) echo '{"findings":[]}' ;;
  esac
}
act() {
  for script in "$CREW/$role.$slice.sh" "$CREW/$role.sh"; do
    # shellcheck source=/dev/null
    [ -e "$script" ] && { . "$script"; return; }
  done
  usual
}

answer=$(act)
code=$?
echo "$role.$slice" >>"$CREW/finished"
answer=${answer//\\/\\\\} && answer=${answer//\"/\\\"}
echo "a launcher's banner"
echo "{\"type\":\"result\",\"text\":\"${answer//$'\n'/\\n}\",\"in\":100,\"out\":10,\"usd\":0.25}"
exit $code
