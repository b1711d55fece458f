version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [dissallow]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
