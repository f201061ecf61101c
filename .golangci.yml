version: "2"
run:
  build-tags: [realhosts]
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Handlers are written like methods of the sidecar, which therefore comes first.
      - path: ^resident/[^/]*\.go$
        text: context-as-argument
formatters:
  enable: [gofmt]
