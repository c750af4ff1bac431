# `make fuzz` is a short seeded run of each target. For a long one: make fuzz FUZZ_SECONDS=600 [FUZZ_TARGETS=csv]
FUZZ_SECONDS ?= 0
FUZZ_TARGETS ?=

.PHONY: fuzz tsan

FUZZ_FLAGS = -DWILKS_SANITIZE=fuzzer-no-link,address,undefined -DCMAKE_C_FLAGS=-include$(CURDIR)/tests/fuzz/clang.h
FUZZ_FLAGS += -DCMAKE_EXE_LINKER_FLAGS=-lstdc++

fuzz:
	CC=clang CXX=clang++ $(MAKE) build-fuzz/build.ninja BUILD=build-fuzz CMAKE_FLAGS='$(FUZZ_FLAGS)'
	cmake --build build-fuzz --target fuzzers wilks_command
	python3 -B tests/fuzz/run.py build-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# Without address randomisation, whose range on recent kernels is more than ThreadSanitizer allows for.
tsan:
	$(MAKE) build-tsan/build.ninja BUILD=build-tsan CMAKE_FLAGS=-DWILKS_SANITIZE=thread
	cmake --build build-tsan --target test_caller_threads
	TSAN_OPTIONS=halt_on_error=1 setarch -R build-tsan/tests/test_caller_threads
