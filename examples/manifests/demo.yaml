schemaVersion: 1
name: demo
instructions: This plan only shows how tasks are worked. Change no file.

tasks:
  - id: run-date
    title: Run date and record the output
    body: Run `date` in a shell, and complete this task with its output as the note.
    doneWhen:
      - A note holds the line that `date` printed.
