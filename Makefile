# A thin front to CMake.
BUILD ?= build
JOBS ?= $(shell nproc)
BUILD_TARGET = cmake --build $(BUILD) -j $(JOBS) --target

.PHONY: all setup configure demo test bench lint clean

all: configure
	$(BUILD_TARGET) product

setup:
	@scripts/setup $(BUILD)

configure: setup
	@test -e $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja -DCMAKE_C_COMPILER=clang-22 \
	  -DCMAKE_CXX_COMPILER=clang++-22 $(CMAKE_FLAGS)

demo: configure
	$(BUILD_TARGET) options-demo
	$(BUILD)/bin/options-demo examples/options

test: configure
	$(BUILD_TARGET) all
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

bench: all
	bench/run $(BUILD)

lint: configure
	scripts/lint

clean:
	rm -rf $(BUILD)
