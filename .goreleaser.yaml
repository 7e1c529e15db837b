# Builds the release archives and Debian packages into dist/; see docs/install.md.
version: 2
project_name: nuthatch

before:
  hooks:
    # The version is written once, in internal/version, so that "go install" has it too.
    - sh -c '{{ .IsSnapshot }} || grep -qF "\"{{ .Version }}\"" internal/version/version.go || { echo "the tag differs from internal/version"; exit 1; }'
    - sh -ec 'mkdir -p completions; echo "*" >completions/.gitignore; go build -o completions/crawl ./cmd/crawl'
    - sh -ec 'for shell in bash zsh fish; do completions/crawl completion $shell >completions/crawl.$shell; done'

env: [CGO_ENABLED=0]

builds:
  - main: ./cmd/crawl
    binary: crawl
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    wrap_in_directory: true
    files: [LICENSE, "*.md", docs/*.md, docs/images/*, completions/crawl.*]

nfpms:
  - formats: [deb]
    description: Web crawler and indexing pipeline in the manner of Apache Nutch
    maintainer: The Nuthatch authors
    license: Apache-2.0
    section: web
    recommends: [ca-certificates, bash-completion]
    suggests: [chromium]
    contents:
      - {src: completions/crawl.bash, dst: /usr/share/bash-completion/completions/crawl}
      - {src: completions/crawl.zsh, dst: /usr/share/zsh/vendor-completions/_crawl}
      - {src: completions/crawl.fish, dst: /usr/share/fish/vendor_completions.d/crawl.fish}
      - {src: LICENSE, dst: /usr/share/doc/nuthatch/copyright}
      - {src: docs/*.md, dst: /usr/share/doc/nuthatch/}
      - {src: docs/images/*, dst: /usr/share/doc/nuthatch/images/}

changelog: {disable: true} # CHANGELOG.md is written for users
release: {disable: true}
