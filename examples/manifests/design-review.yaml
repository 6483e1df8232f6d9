schemaVersion: 1
name: design-review
instructions: |
  Review a design document against this repository's code, docs, tests and conventions.
  The document is the input `design_path`, or else the one that the prompt names. With neither, block the first task.

inputs:
  design_path:
    description: The design document to review.

contract:
  do:
    - Back each objection with a file of the repository or a concrete scenario.
  dont:
    - Edit the design, or start to build it.

tasks:
  - id: restate
    title: Restate the design
    doneWhen:
      - A note gives its goal, its main decisions and what it leaves out.
  - id: assumptions
    title: Test its assumptions against the code
    doneWhen:
      - Each claim about the present system is confirmed or refuted, with a file.
  - id: risks
    title: Look for what could go wrong
    body: Consider stored data, existing callers, partial failure, security, and how it would be undone.
  - id: alternatives
    title: Look for a simpler way
    body: Include whatever the repository already has that could be reused.
  - id: verdict
    title: Give the verdict
    doneWhen:
      - A note says ready or not ready, and separates what must change from what could.
