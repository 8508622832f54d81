# Load and faults, on loopback. The short form does less, and asserts no tight times.
.PHONY: stress stress-short stress-programs

build/tsan/build.ninja: $(LIBS_READY)
	$(CONFIGURE) -B build/tsan -DCMAKE_BUILD_TYPE=Debug -DROSGATE_SANITIZE=thread

stress-programs: build/rosgate build/tsan/build.ninja $(TOOLS_READY)
	@$(CMAKE) --build build -j $(JOBS) --target flood
	@$(CMAKE) --build build/tsan -j $(JOBS) --target rosgate

# The faults mostly wait, so they run side by side. The rest measure, and so run alone.
stress: stress-programs
	$(PYTEST) tests/stress --full --timeout 1200 -k "not faults"
	$(PYTEST) tests/stress --full --timeout 1200 -k faults -n 5 --dist worksteal

stress-short: stress-programs
	$(call side_by_side,$(PYTEST) tests/stress,4)
