GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
APIDIFF ?= golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

# The latest release, and the Go packages that its manual shows.
RELEASE ?= d51066a
PROMISED = datacenter/ping fleet/gameserver fleet/join fleet/manager registry/access registry/api registry/client registry/pass

# For chaos: a pattern for the faults' names, how many (0 for one of each), and the least tickets; then how many power cuts.
KINDS ?= .
FAULTS ?= 100
TICKETS ?= 1000000
CUTS ?= 10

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

# Most tests wait on real processes, so more run at once than there may be cores.
# The later lines are for long simulations on one goroutine, which the race detector only slows. Lint runs vet.
test:
	go test -race -short -vet=off -timeout 30m -parallel 4 ./...
	$(AS_RELEASED) go test -vet=off ./registry/journal ./runoff/...
	$(AS_RELEASED) go test -vet=off ./bench -run CostsLessThanAnyLimit

clients/javascript/node_modules:
	cd clients/javascript && npm ci --no-audit --no-fund

# The last three lines check the backend that the manual shows.
lint: clients/javascript/node_modules
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd deploy/pack && $(AS_RELEASED) $(GOLANGCI_LINT) run
	npx --yes --package typescript@5.9.3 tsc --project registry/view/dashboard/jsconfig.json
	npx --yes @biomejs/biome@2.6.11 lint --error-on-warnings registry/view/dashboard/page/*.js registry/view/dashboard/state.d.ts
	mkdir -p bin && sed -n '/^```js$$/,/^```$$/{/^```/!p}' docs/backend.md > bin/backend.mjs
	npx --yes --package typescript@5.9.3 tsc --checkJs --allowJs --strict --noEmit --target es2023 --module nodenext \
		--typeRoots clients/javascript/node_modules/@types --types node bin/backend.mjs
	npx --yes @biomejs/biome@2.6.11 lint --error-on-warnings --vcs-enabled=false bin/backend.mjs

# Fails if a program written against the release's promised packages would no longer compile.
apidiff:
	rm -rf bin/_release && mkdir -p bin/_release
	git archive $(RELEASE) | tar -x -C bin/_release
	GOFLAGS= GOBIN=$(CURDIR)/bin go install $(APIDIFF)
	for package in $(PROMISED); do \
		(cd bin/_release && ../apidiff -w api ./$$package) && bin/apidiff -incompatible bin/_release/api ./$$package || exit; \
	done > bin/_release/breaks
	! grep . bin/_release/breaks
	rm -rf bin/_release

# Each fuzzer in turn. What one finds is left in its package's testdata, as a test.
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test ./$${file%/*} -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_FOR) -fuzzminimizetime 10x || exit; done

# Real processes under load, with faults. See docs/reliability.md.
chaos:
	go test ./cmd/caucus -run '^TestChaos$$' -v -count=1 -timeout 60m \
		-chaos.kinds='$(KINDS)' -chaos.faults=$(FAULTS) -chaos.tickets=$(TICKETS) -chaos.release=$(RELEASE)
	go test ./cmd/caucus -run 'PowerCut|SlowDisk' -v -count=1 -timeout 60m -power.cuts=$(CUTS)

# See docs/performance.md.
bench: build
	bin/caucus bench
	go test -run '^$$' -bench . -timeout 30m ./runoff
	go test -run '^$$' -bench 'DeepBacklog|Million' -benchtime 1x -timeout 30m ./registry
	go test -run '^$$' -bench NewToken -benchtime 3000x ./cmd/caucus
	go test -run '^$$' -bench 'Stalls|Readers' -benchtime 1x ./cmd/caucus

clean:
	rm -rf bin dist
