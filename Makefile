# Each target installs what it needs. README.md says what they are for.
CARGO := PATH="$$PATH:$$HOME/.cargo/bin" cargo
PROGRAM := target/release/orchardcam
PYTHON := .venv/bin/python

.PHONY: build demo test lint accuracy bench bench-scale python deb image test-arm test-image

build:
	@scripts/setup.sh build
	$(CARGO) build --release --locked --workspace

demo: build
	$(PROGRAM) demo --data demo $(if $(PHOTOS),--photos "$(PHOTOS)")

python:
	@scripts/setup.sh python

test: build python
	@scripts/setup.sh test
	$(CARGO) test --release --locked --workspace --tests
	$(PYTHON) -m pytest

lint: python
	@scripts/setup.sh build
	$(CARGO) fmt --all --check
	$(CARGO) clippy --release --locked --workspace --all-targets -- -D warnings
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy

bench: build python
	@scripts/setup.sh bench
	$(PYTHON) bench/frame.py $(if $(PHOTO),"$(PHOTO)")

deb: build
	@scripts/setup.sh cross
	cross/deb.sh "$$(dpkg --print-architecture)" target/release
	cross/build.sh arm64 armhf
	cross/deb.sh arm64 target/cross/aarch64-unknown-linux-gnu/release
	cross/deb.sh armhf target/cross/armv7-unknown-linux-gnueabihf/release

image: deb
	cross/image.sh $(BOARD)

test-arm: deb python
	@scripts/setup.sh test
	$(PYTHON) -m pytest cross/tests/test_arm.py

test-image: deb python
	@scripts/setup.sh test
	cross/image.sh pi4
	cross/image.sh pi2
	$(PYTHON) -m pytest cross/tests/test_overlays.py cross/tests/test_image.py

accuracy: build python
	$(PYTHON) bench/accuracy.py
	$(PYTHON) bench/outlines.py

bench-scale: build
	$(CARGO) build --release --locked --workspace --example benchmark
	target/release/examples/benchmark
