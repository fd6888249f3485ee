# The C# analyzers and the C++ compiler's warnings run when the conformance suite builds the clients.
.PHONY: lint
lint:
	npx --yes --package typescript@5.9.3 tsc --project javascript/jsconfig.json
	npx --yes @biomejs/biome@2.6.11 lint --error-on-warnings javascript/http.js javascript/beacons.js javascript/game-server.js conformance/driver.mjs
	clang-format --dry-run -Werror cpp/*.h */*.cpp
	cppcheck --quiet --language=c++ --std=c++17 --enable=warning,performance,portability --error-exitcode=1 cpp/*.h cpp/*.cpp
