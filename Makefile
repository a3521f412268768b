CARGO ?= cargo
CARGO_DENY ?= cargo-deny
CARGO_TARGET_DIR ?= target

.PHONY: build demo test test-unit test-doc test-integration bench lint deny image e2e

# Every target but bench builds the whole workspace in the dev profile, so that they share compiled dependencies.
build:
	$(CARGO) build --workspace --locked

# Starts local clusters, propagates examples/ to them, and cleans up.
demo: build
	hack/demo.sh "$(CARGO_TARGET_DIR)/debug/keelson"

# The integration tests run real Kubernetes servers, which are installed on first use.
# They come last, so that the cause of a failure among them is at the end of the output.
test:
	$(MAKE) --keep-going --jobs=1 test-unit test-doc test-integration

test-unit:
	$(CARGO) test --workspace --locked --no-fail-fast --lib --bins

test-doc:
	$(CARGO) test --workspace --locked --no-fail-fast --doc

test-integration:
	$(CARGO) test --workspace --locked --no-fail-fast --test '*'

bench:
	$(CARGO) build --workspace --locked --release --bin keelson-agent
	$(CARGO) bench --workspace --locked --bench calls --bench schedule --bench feed --bench fleet

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	$(CARGO) check --workspace --locked

# Checks the dependencies' licences, duplicates and sources against deny.toml.
deny:
	$(CARGO_DENY) --locked check licenses bans sources

IMAGE ?= keelson:0.1.0

image:
	docker build --tag "$(IMAGE)" .

# Installs Keelson in three kind clusters and checks it with real pods. See e2e/README.md.
e2e:
	e2e/run $(STAGES)
