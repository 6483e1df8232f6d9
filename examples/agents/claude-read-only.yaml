# For reviews: it may read, look at git and keep the plan up to date, and nothing else.
name: claude-read-only
command: claude
args:
  - -p
  - "{prompt}"
  - --allowedTools
  - Bash(pack brief*),Bash(pack task *),Bash(git diff*),Bash(git log*),Bash(git status*)
timeoutSec: 1800
maxAttempts: 2
