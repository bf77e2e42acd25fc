# A thin front to CMake.
BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
PYTHON ?= python3
# One test builds ferry again as another project's dependency, and finds the objects in this cache.
CCACHE = env;CCACHE_DIR=$(abspath $(BUILD))/ccache;CCACHE_BASEDIR=$(CURDIR);$(CURDIR)/scripts/ccache
BUILD_TARGET = cmake --build $(BUILD) -j $(JOBS) --target

.PHONY: all setup configure demo test bench lint install deb wheel clean

all: configure
	$(BUILD_TARGET) product

setup:
	@scripts/setup $(BUILD)

configure: setup
	@test -e $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja \
	  '-DCMAKE_CXX_COMPILER_LAUNCHER=$(CCACHE)' $(CMAKE_FLAGS)

demo: configure
	$(BUILD_TARGET) options-demo
	$(BUILD)/bin/options-demo examples/options
	examples/openmp/run $(BUILD)/bin/ferry

test: configure
	@scripts/setup $(BUILD) tests
	$(BUILD_TARGET) all
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

bench: all
	bench/run $(BUILD)

lint: configure
	scripts/lint

install: all
	cmake --install $(BUILD) --prefix '$(PREFIX)' --strip
	@test -n '$(DESTDIR)' || test ! -w /etc/ld.so.cache || /sbin/ldconfig

deb: all
	cd $(BUILD) && cpack

# It has a build tree and tools of its own, so it needs neither Debian nor root.
wheel:
	@test -e $(BUILD)/wheel/audit || $(PYTHON) -m pip install --quiet --target $(BUILD)/wheel/audit 'auditwheel==6.*' patchelf
	rm -rf $(BUILD)/dist $(BUILD)/wheel/plain
	CCACHE_DIR=$(abspath $(BUILD))/ccache CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(PYTHON) -m pip wheel --verbose --no-deps \
	  --config-settings cmake.define.FERRY_WORK=$(abspath $(BUILD))/wheel --wheel-dir $(BUILD)/wheel/plain .
	PATH=$(abspath $(BUILD))/wheel/audit/bin:$$PATH PYTHONPATH=$(BUILD)/wheel/audit $(PYTHON) -m auditwheel repair \
	  --plat manylinux_2_28_x86_64 --only-plat --wheel-dir $(BUILD)/dist $(BUILD)/wheel/plain/*.whl

clean:
	rm -rf $(BUILD)
