version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # Nothing useful can be done when a terminal write fails.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    misspell:
      # "thrid" is PMI-2's key for a thread's id.
      ignore-rules: [cancelled, cancelling, thrid]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # ST1005: many errors are Slurm's own sentences, capitals included.
      checks: [all, -ST1005]
    revive:
      enable-default-rules: true
      rules:
        - name: error-strings
          disabled: true
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sluice-hpc/sluice]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
