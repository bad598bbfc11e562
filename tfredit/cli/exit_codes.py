"""The exit codes other than 0. docs/guide.md says what each means."""

NEGATIVE, FAILED, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141
