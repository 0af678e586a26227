# goreleaser release --snapshot --clean   builds the archives into dist/
version: 2
project_name: errand

before:
  hooks: [.ci/licences]

builds:
  - main: ./cmd/bot
    binary: bot
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [nodynamic] # or the HEIC decoder would link to the C library
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [LICENSE, README.md, CHANGELOG.md, .env.example, bot.example.yaml, docs, deploy/helm/errand, licences]

checksum:
  name_template: checksums.txt

# The project has no public home to upload to.
release:
  disable: true
