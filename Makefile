GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.PHONY: build test lint chaos bench clean

build:
	go build -o bin/ ./cmd/...

test:
	go test -race ./...

lint:
	go vet ./...
	$(GOLANGCI_LINT) run ./...

# Real processes under load, with faults. See docs/reliability.md.
chaos:
	go test ./cmd/caucus -run '^TestChaos$$' -v -count=1 -timeout 40m -chaos.faults=100 -chaos.tickets=1000000

# See docs/performance.md.
bench: build
	bin/caucus bench
	go test -run '^$$' -bench . -timeout 30m ./runoff
	go test -run '^$$' -bench 'DeepBacklog|Million' -benchtime 1x -timeout 30m ./registry

clean:
	rm -rf bin
