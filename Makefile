GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

RELEASE ?= aa5b86f

# For chaos: a pattern for the faults' names, how many (0 for one of each), and the least tickets.
KINDS ?= .
FAULTS ?= 100
TICKETS ?= 1000000

# For fuzz: how long each fuzzer runs.
FUZZ_FOR ?= 30s

# For dist and image. PLATFORMS is a list such as "linux/arm64 windows/amd64"; empty means all.
VERSION ?= dev
PLATFORMS ?=

# What is not run with the race detector is built as a release is, so that it is compiled only once.
AS_RELEASED = CGO_ENABLED=0 GOFLAGS=-trimpath

.PHONY: build dist image test test-dist lint apidiff fuzz chaos bench clean

build:
	go build -o bin/ ./cmd/...

# Archives, images and their checksums, in dist/. See docs/deploying.md.
dist:
	rm -rf dist
	go -C deploy/pack run . -version '$(VERSION)' $(PLATFORMS)

image: PLATFORMS = linux/$(shell go env GOARCH)
image: dist

# Gets a match from the image, and checks the types of the other systems' builds.
test-dist:
	$(AS_RELEASED) go -C deploy/pack test -count=1

# The second line is for long simulations on one goroutine, which the race detector only slows. Lint runs vet.
test:
	go test -race -short -vet=off ./...
	$(AS_RELEASED) go test -vet=off ./registry/journal ./runoff/...

lint:
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd .ci/apidiff && $(GOLANGCI_LINT) run
	cd deploy/pack && $(AS_RELEASED) $(GOLANGCI_LINT) run
	npx --yes --package typescript@5.9.3 tsc --project registry/dashboard/jsconfig.json
	npx --yes @biomejs/biome@2.6.11 lint --error-on-warnings registry/dashboard/page/*.js registry/dashboard/state.d.ts

# Fails if a Go program written against the release would no longer compile.
apidiff:
	rm -rf bin/_release && mkdir -p bin/_release
	git archive -o bin/release.tar $(RELEASE) && tar -xf bin/release.tar -C bin/_release
	go -C .ci/apidiff test
	go -C .ci/apidiff run . $(CURDIR)/bin/_release $(CURDIR)
	rm -rf bin/_release bin/release.tar

# Each fuzzer in turn. What one finds is left in its package's testdata, as a test.
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test ./$${file%/*} -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_FOR) -fuzzminimizetime 10x || exit; done

# Real processes under load, with faults. See docs/reliability.md.
chaos:
	go test ./cmd/caucus -run '^TestChaos$$' -v -count=1 -timeout 60m \
		-chaos.kinds='$(KINDS)' -chaos.faults=$(FAULTS) -chaos.tickets=$(TICKETS) -chaos.release=$(RELEASE)

# See docs/performance.md.
bench: build
	bin/caucus bench
	go test -run '^$$' -bench . -timeout 30m ./runoff
	go test -run '^$$' -bench 'DeepBacklog|Million' -benchtime 1x -timeout 30m ./registry
	go test -run '^$$' -bench Stalls -benchtime 1x ./cmd/caucus

clean:
	rm -rf bin dist
