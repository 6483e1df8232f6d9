schemaVersion: 1
name: feature-design-summary
instructions: |
  Write a short design for the feature in the prompt, from which another session could build it.
  Name the branch and the file after the input `slug`. With none, make one from the feature.

inputs:
  create_branch:
    type: boolean
    default: true
    description: Whether to plan on a new feature branch from main.
  slug:
    description: A short name for the branch and the design file.

contract:
  do:
    - Mark each guess as an open question.
  dont:
    - Build the feature.
    - Discard or stash work that is not committed.

tasks:
  - id: branch
    title: Create the feature branch from main
    body: Call it feature/SLUG. If there is uncommitted work in the way, block this task.
    when:
      create_branch: true
  - id: survey
    title: Read the code that the feature touches
    doneWhen:
      - A note names the files, the tests and the conventions that apply.
  - id: write
    title: Write the design summary
    body: Put it where the repository keeps designs, or else in docs/design/SLUG.md.
    doneWhen:
      - It gives the goal, what is out of scope, the behaviour, the changes by file, the tests and the open questions.
  - id: check
    title: Read it as the one who must build it
    doneWhen:
      - Every file and symbol that it names exists, or is marked as new.
      - A note gives the summary's path.
