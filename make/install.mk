PREFIX ?= $(HOME)/.local
DIST = rosgate-$(word 2,$(shell build/rosgate --version))-linux-$(shell uname -m)

.PHONY: install dist docs docs-check

# $(call install_into,DIRECTORY); a shell does not always expand the ~ in PREFIX=~/dir.
define install_into
	@$(CMAKE) --install build --prefix "$(subst ~/,$(HOME)/,$(1))" --strip >/dev/null
	@$(CMAKE) --install build --prefix "$(subst ~/,$(HOME)/,$(1))" --component libraries >/dev/null
endef

install: build/rosgate
	$(call install_into,$(PREFIX))
	@echo "Installed $(DESTDIR)$(PREFIX)/bin/rosgate"

dist: build/rosgate
	@rm -rf build/dist
	$(call install_into,$(CURDIR)/build/dist/$(DIST))
	@tar -C build/dist --owner=0 --group=0 --sort=name -czf build/$(DIST).tar.gz $(DIST)
	@echo "Made build/$(DIST).tar.gz"
	@python3 packaging/rosgate_packages.py build/dist/$(DIST) build

docs: build/rosgate
	build/rosgate generate markdown >docs/tools.md

docs-check: build/rosgate
	@build/rosgate generate markdown | diff -u docs/tools.md - || \
		{ echo "docs/tools.md is out of date. Run: make docs"; exit 1; }
