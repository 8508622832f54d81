# libFuzzer under ASan and UBSan. Each tests/fuzz/fuzz_NAME.c is one target.
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ := PYTHONPATH=tests "$(TOOLS)/bin/python" tests/fuzz/run.py

.PHONY: fuzz fuzz-short fuzz-programs

build/fuzz/build.ninja: $(LIBS_READY) $(TOOLS_BASE)
	$(CONFIGURE) -B build/fuzz -DCMAKE_BUILD_TYPE=Debug \
		-DCMAKE_C_COMPILER="$(TOOLS)/bin/clang" -DCMAKE_CXX_COMPILER="$(TOOLS)/bin/clang++" \
		-DROSGATE_SANITIZE=address,undefined,fuzzer-no-link

fuzz-programs: build/fuzz/build.ninja $(TOOLS_READY)
	@$(CMAKE) --build build/fuzz -j $(JOBS) --target $(FUZZ_TARGETS:%=fuzz_%)

fuzz: fuzz-programs
	@$(FUZZ) --seconds $(FUZZ_SECONDS) --jobs $(JOBS) $(FUZZ_TARGETS)

fuzz-short: fuzz-programs
	@$(FUZZ) --jobs $(JOBS) $(FUZZ_TARGETS)
