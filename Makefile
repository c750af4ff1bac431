BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=

.PHONY: all demo test test-c sanitize install clean

all: $(BUILD)/build.ninja
	@cmake --build $(BUILD) --target wilks_command wilks_static wilks_shared

$(BUILD)/build.ninja: tools/debian-packages.txt
	@tools/install-packages
	cmake -S . -B $(BUILD) -G Ninja -DWILKS_TESTS=ON $(CMAKE_FLAGS)

demo: all
	$(BUILD)/wilks glm 'Claims ~ factor(District) + Group + Age + offset(log(Holders))' examples/insurance.csv --family poisson

test: test-c

test-c: $(BUILD)/build.ninja
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure -j $$(nproc)

sanitize:
	$(MAKE) test-c BUILD=build-sanitize CMAKE_FLAGS='$(CMAKE_FLAGS) -DWILKS_SANITIZE=address,undefined'

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf build build-*

-include cli/rules.mk python/rules.mk tests/fuzz/rules.mk
