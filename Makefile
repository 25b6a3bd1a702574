# The ways in from a clone. CMake does the building.

PREFIX ?= /usr/local
PRESET ?= release
JOBS ?= $(shell nproc)
RUN ?= runs/demo
TARGETS ?= cuda:h100 tpu:v4 tpu:v5e tpu:v6e

BUILD := build/$(PRESET)
LM := $(BUILD)/bin/systole-lm

# Where there are no such packages, LIFTER_PACKAGES= builds all but `systole lift`.
LIFTER_PACKAGES ?= clang-19 llvm-19-dev
build: PACKAGES = $(LIFTER_PACKAGES)

# Only these targets need the tests' packages. The others keep the tests in the build if they can,
# since leaving them out would make Ninja forget that it has built them.
WITH_TESTS := test test-models accelerators conformance bench bench-more cliffs bundle lint
$(WITH_TESTS): PACKAGES = $(LIFTER_PACKAGES) libgtest-dev libeigen3-dev libboost-dev
CONFIGURE = cmake --preset $(PRESET) --log-level=WARNING -DSYSTOLE_BUILD_TESTS=$(1) $(CMAKE_FLAGS) >/dev/null

# A cluster has an MPI of its own. MPI_PACKAGES= builds all but the support for several hosts.
MPI_PACKAGES ?= $(if $(shell command -v mpicxx),,libopenmpi-dev)
build test lint: PACKAGES += $(MPI_PACKAGES)

# A Node.js from elsewhere has its headers beside it, and Debian's packages would replace it.
NODE_HEADER := $(wildcard $(dir $(realpath $(shell command -v node)))../include/node/node_api.h)
NODE_PACKAGES ?= $(if $(NODE_HEADER),,nodejs libnode-dev)
test lint: PACKAGES += $(NODE_PACKAGES)

# The demo takes the best hardware. The checks stay on the CPU unless SYSTOLE_PLATFORM is given.
test test-models test-notebook conformance bench bench-more bench-serve cliffs: export SYSTOLE_PLATFORM := $(or $(SYSTOLE_PLATFORM),cpu)
# One process holds a TPU, and several would fight for a GPU's memory.
TEST_JOBS ?= $(if $(filter cpu,$(SYSTOLE_PLATFORM)),$(JOBS),1)
# Configuring has fetched the CPU's.
INSTALL_PLUGIN = $(if $(filter cpu,$(SYSTOLE_PLATFORM)),,$(BUILD)/bin/systole plugins install)
PEERS = torch $(if $(filter cuda,$(SYSTOLE_PLATFORM)),'jax[cuda13]',jax) optax safetensors numpy gguf llama-cpp-python

.PHONY: build demo test test-strict test-models accelerators references conformance install package test-packages notebook test-notebook bench bench-more bench-serve cliffs bundle lint configure configure-tests clean

build: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target systole_installed

configure:
	@scripts/setup $(PACKAGES)
	$(call CONFIGURE,AUTO)

configure-tests:
	@scripts/setup $(PACKAGES)
	$(call CONFIGURE,ON)

demo: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target systole_program systole_lm
	$(INSTALL_PLUGIN)
	$(LM) train --out "$(RUN)" $(if $(wildcard $(RUN)/checkpoint.safetensors),--resume) $(TRAIN_FLAGS)
	$(LM) eval "$(RUN)"

test: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS)
	$(INSTALL_PLUGIN)
	ctest --preset $(PRESET) --parallel $(TEST_JOBS) $(TEST_FLAGS)

# The suite through a test plugin that forgives as little as an accelerator's.
test-strict:
	$(MAKE) test SYSTOLE_PLATFORM=$(abspath $(BUILD))/tests/strict_plugin.so TEST_JOBS=$(JOBS) INSTALL_PLUGIN=

# The tokenizer beside Hugging Face's, and the server under OpenAI's client.
test-models: configure-tests references
	cmake --build $(BUILD) --parallel $(JOBS) --target systole_program systole_lm systole_tokenize
	$(INSTALL_PLUGIN)
	SYSTOLE_PREFIX=$(abspath $(BUILD)) build/references/bin/python -B -m unittest tests/models/test_tokenizers.py tests/serve/test_api.py

accelerators: configure-tests references
	cmake --build $(BUILD) --parallel $(JOBS)
	JOBS=$(JOBS) PYTHON=build/references/bin/python scripts/check-accelerators $(BUILD) $(TARGETS)

references:
	scripts/install-peers build/references 'numpy<2.6' 'scipy<1.19' 'jax<0.13' optax safetensors nbclient ipykernel openai 'tokenizers<0.24'

conformance: configure-tests references
	cmake --build $(BUILD) --parallel $(JOBS) --target systole_program systole_conformance
	$(INSTALL_PLUGIN)
	build/references/bin/python -m conformance $(BUILD)/bin/systole_conformance $(CONFORMANCE_FLAGS)

# The shell leaves a ~ in PREFIX=~/x to us.
install: build
	cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

# There is a .deb only if configuring has seen dpkg's tools.
package: build
	@scripts/setup dpkg-dev file
	$(call CONFIGURE,AUTO)
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/packaging
	mkdir -p build/packages
	mv $(BUILD)/packaging/systole[-_]* build/packages

test-packages: package
	JOBS=$(JOBS) tests/install/check-packages build/packages

notebook: build
	scripts/install-peers build/jupyter jupyterlab
	SYSTOLE_PREFIX=$(abspath $(BUILD)) build/jupyter/bin/jupyter lab --allow-root notebooks/shakespeare.ipynb $(JUPYTER_FLAGS)

# A short run. NOTEBOOK_FLAGS=--write makes the whole one, and stores its outputs.
test-notebook: build references
	SYSTOLE_PREFIX=$(abspath $(BUILD)) build/references/bin/python tests/notebook/execute.py $(NOTEBOOK_FLAGS)

bench: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS) --target systole_program systole_bench systole_bench_loops
	$(INSTALL_PLUGIN)
	scripts/install-peers build/peers $(PEERS)
ifeq ($(BENCH_FLAGS),)
	$(BUILD)/bin/systole_bench_loops
	build/peers/bin/python bench/matmul_jax.py
endif
	build/peers/bin/python bench/compare.py $(BUILD)/bin/systole_bench --json build/bench.json $(BENCH_FLAGS)

cliffs: configure-tests references
	cmake --build $(BUILD) --parallel $(JOBS) --target systole_conformance
	build/references/bin/python -m bench.cliffs $(BUILD)/bin/systole_conformance --cache build/jax-cache --json build/cliffs.json $(CLIFFS_FLAGS)

bundle: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS) --target all systole_check
	python3 bundle/pack.py $(BUILD) build/bundle

# The other figures of docs/performance.md, and VGG19's gradients against PyTorch's.
bench-more: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS) --target systole_program systole_bench systole_bench_while vgg19
	$(INSTALL_PLUGIN)
	scripts/install-peers build/peers $(PEERS)
	build/peers/bin/python bench/scaling.py $(BUILD)/bin/systole_bench
	build/peers/bin/python bench/lifted.py $(BUILD)/bin/systole_bench
	$(BUILD)/bin/systole_bench_while
	build/peers/bin/python bench/mixed_precision.py $(BUILD)/bin/systole_bench
	build/peers/bin/python bench/vgg19_torch.py $(BUILD)/bin/vgg19

bench-serve: build references
	$(INSTALL_PLUGIN)
	build/references/bin/python bench/serving.py $(LM) $(SERVE_FLAGS)

lint:
	@scripts/setup $(PACKAGES)
	scripts/lint

clean:
	rm -rf build
