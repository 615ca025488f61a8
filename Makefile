# Each target installs what it needs. README.md says what they are for.
CARGO := PATH="$$PATH:$$HOME/.cargo/bin" cargo
PROGRAM := target/release/orchardcam
PYTHON := .venv/bin/python

.PHONY: build demo test lint bench bench-hub python

build:
	@scripts/setup.sh build
	$(CARGO) build --release --locked --workspace

demo: build
	$(PROGRAM) demo --data demo $(if $(PHOTOS),--photos "$(PHOTOS)")

python:
	@scripts/setup.sh python

test: build python
	@scripts/setup.sh test
	$(CARGO) test --release --locked --workspace
	$(PYTHON) -m pytest

lint: python
	@scripts/setup.sh build
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy

bench: build python
	@scripts/setup.sh bench
	$(PYTHON) bench/frame.py $(if $(PHOTO),"$(PHOTO)")

bench-hub: build
	$(CARGO) run --release --locked --example fleet_benchmark
