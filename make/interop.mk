.PHONY: interop lint-interop
WHEELS_READY := .deps/wheels/ready-$(firstword $(shell cksum tests/interop/wheels.txt))

$(WHEELS_READY): $(TOOLS_BASE)
	"$(TOOLS)/bin/python" -m venv --clear .deps/wheels
	.deps/wheels/bin/pip install --quiet --no-compile --disable-pip-version-check -r tests/interop/wheels.txt
	@touch $@

interop: build/rosgate $(TOOLS_READY) $(WHEELS_READY)
	@$(CMAKE) --build build -j $(JOBS) --target types_driver
	tests/interop/run $(ARGS)

lint: lint-interop
lint-interop: $(TOOLS_READY)
	"$(TOOLS)/bin/mypy" --strict --exclude /test_ tests/interop tests/ros_nodes
