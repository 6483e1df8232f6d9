schemaVersion: 1
name: code-review
instructions: |
  Review the change that the prompt names. With none named, review what is not committed.
  Give each finding a severity (high, medium or low), a file and line, and the input that goes wrong.

contract:
  do:
    - Read the callers of what changed, not only the diff.
    - Say so when a task finds nothing.
  dont:
    - Change any file.
    - Report a matter of taste as a fault.

tasks:
  - id: scope
    title: Establish what changed and why
    doneWhen:
      - A note lists the changed files and the change's purpose.
  - id: correctness
    title: Look for wrong results
    body: Trace the edge cases, the error paths, and what happens when two run at once.
    doneWhen:
      - Each finding names an input and the result that it should have.
  - id: safety
    title: Follow untrusted input and secrets
    body: See where input reaches a shell, a query, a path or a page, and where a secret could be logged.
  - id: tests
    title: Judge the tests
    body: Run the ones that cover the change, and name the behaviour that none would catch breaking.
    doneWhen:
      - A note has the command and its result.
  - id: verdict
    title: Give the verdict
    doneWhen:
      - A note lists the findings, the worst first, and says whether the change can be merged.
