.PHONY: interop lint-interop
interop: build/rosgate $(TOOLS_READY)
	tests/interop/run $(ARGS)

lint: lint-interop
lint-interop: $(TOOLS_READY)
	"$(TOOLS)/bin/mypy" --strict --exclude /test_ tests/interop tests/ros_nodes
