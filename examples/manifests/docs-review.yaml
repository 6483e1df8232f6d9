schemaVersion: 1
name: docs-review
instructions: |
  Check the documentation against the code as it is now. Where they differ, cite both.

contract:
  do:
    - Run a documented command before you call it right, if it is safe to run.
  dont:
    - Change any file.

tasks:
  - id: inventory
    title: List the documents and their readers
    doneWhen:
      - A note names each document in scope.
  - id: accuracy
    title: Check the claims
    body: Compare commands, flags, defaults, paths and examples with the code.
    doneWhen:
      - Each wrong claim is quoted, with the line of code that contradicts it.
  - id: first-run
    title: Follow the first steps as a newcomer
    body: Note each point at which you need something that the text has not given you.
  - id: gaps
    title: Find what is missing, repeated or out of date
  - id: verdict
    title: List the fixes
    doneWhen:
      - A note lists the fixes, those that would mislead a reader first.
