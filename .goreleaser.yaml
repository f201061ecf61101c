# `goreleaser release --snapshot --clean` builds every package into dist/.
version: 2
project_name: bedsit
env: [CGO_ENABLED=0]

before:
  hooks:
    - go run -trimpath -tags manual ./cmd/bedsit manual cmd/bedsit/packaging/share

builds:
  - &program
    id: bedsit
    main: ./cmd/bedsit
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/bedsit-dev/bedsit/frame.Version={{ .Version }}"]
  - <<: *program
    id: bedsit-hub
    main: ./cmd/bedsit-hub
    binary: bedsit-hub

archives:
  - wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*.md
      - docs/*.svg
      - docs/hosts/*.md
      - { src: cmd/bedsit/packaging/share/completions/*, dst: completions }
      - { src: cmd/bedsit/packaging/share/man/*, dst: man }
      - { src: cmd/bedsit/packaging/*.service, strip_parent: true }

nfpms:
  - formats: [deb]
    maintainer: the bedsit authors
    description: |-
      sidecar that lets coding agents pass work to each other
      It gives each coding agent's process one resident, with durable mail,
      tasks, launches, worktrees and a shared test lane, on one machine or many.
    license: MIT
    section: devel
    recommends: [git, tmux]
    contents:
      - { src: cmd/bedsit/packaging/share/completions/bedsit.bash, dst: /usr/share/bash-completion/completions/bedsit }
      - { src: cmd/bedsit/packaging/share/completions/_bedsit, dst: /usr/share/zsh/vendor-completions/_bedsit }
      - { src: cmd/bedsit/packaging/share/completions/bedsit.fish, dst: /usr/share/fish/vendor_completions.d/bedsit.fish }
      - { src: cmd/bedsit/packaging/share/man/*, dst: /usr/share/man/man1/ }
      - { src: cmd/bedsit/packaging/bedsit.service, dst: /usr/lib/systemd/user/bedsit.service }
      - { src: cmd/bedsit/packaging/bedsit-hub.service, dst: /usr/lib/systemd/user/bedsit-hub.service }
      - { src: LICENSE, dst: /usr/share/doc/bedsit/copyright }
      - { src: README.md, dst: /usr/share/doc/bedsit/README.md }
      - { src: CHANGELOG.md, dst: /usr/share/doc/bedsit/CHANGELOG.md }
      - { src: docs/*.md, dst: /usr/share/doc/bedsit/docs/ }
      - { src: docs/*.svg, dst: /usr/share/doc/bedsit/docs/ }
      - { src: docs/hosts/*.md, dst: /usr/share/doc/bedsit/docs/hosts/ }

# A release takes its version from the git tag; a snapshot needs no tag or remote.
snapshot:
  version_template: '{{ envOrDefault "VERSION" "0.2.0" }}'

changelog:
  disable: true
