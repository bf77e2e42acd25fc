# A thin front to CMake.
BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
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

wheel: all
	@scripts/setup $(BUILD) wheel
	rm -rf $(BUILD)/dist $(BUILD)/plain-wheel
	"$$(sed -n 's/^FERRY_PYTHON:INTERNAL=//p' $(BUILD)/CMakeCache.txt)" -m pip wheel --no-deps \
	  --config-settings cmake.define.FERRY_BUILD=$(abspath $(BUILD)) --wheel-dir $(BUILD)/plain-wheel .
	PATH=$(abspath $(BUILD))/wheel-tools/bin:$$PATH PYTHONPATH=$(BUILD)/wheel-tools \
	  python3 -m auditwheel repair --plat manylinux_2_35_x86_64 --wheel-dir $(BUILD)/dist $(BUILD)/plain-wheel/*.whl

clean:
	rm -rf $(BUILD)
