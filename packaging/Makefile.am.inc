# What a program that embeds the library finds it by. Written at install time, when the folders are final.
pkgconfigdir = $(libdir)/pkgconfig
cmakedir = $(libdir)/cmake/onnxfold
package_files = $(pkgconfigdir)/onnxfold.pc $(cmakedir)/onnxfold-config.cmake $(cmakedir)/onnxfold-config-version.cmake
fill_in = sed -e 's|@prefix[@]|$(prefix)|g' -e 's|@libdir[@]|$(libdir)|g' -e 's|@includedir[@]|$(includedir)|g' \
              -e 's|@cmakedir[@]|$(cmakedir)|g' -e 's|@version[@]|$(PACKAGE_VERSION)|g' \
              -e 's|@private_libs[@]|$(libcore_la_LIBADD) -pthread|g'

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(pkgconfigdir)" "$(DESTDIR)$(cmakedir)"
	for file in $(package_files); do \
	    $(fill_in) "$(srcdir)/packaging/$${file##*/}.in" >"$(DESTDIR)$$file" && chmod 644 "$(DESTDIR)$$file" || exit; \
	done

uninstall-local:
	for file in $(package_files); do rm -f "$(DESTDIR)$$file"; done

# Hidden symbols still clash in a static link. Joined into one object, they can be made local.
install-exec-hook:
	archive="$(DESTDIR)$(libdir)/libonnxfold.a" object="$(DESTDIR)$(libdir)/libonnxfold.$(OBJEXT)"; \
	test "$(localize_archive)" = no || { \
	    $(CC) -r -nostdlib -o "$$object" -Wl,--whole-archive "$$archive" -Wl,--no-whole-archive && \
	    $(OBJCOPY) --localize-hidden "$$object" && rm "$$archive" && $(AR) cr "$$archive" "$$object" && \
	    $(RANLIB) "$$archive" && chmod 644 "$$archive" && rm "$$object"; }

EXTRA_DIST += packaging/exported-symbols.txt packaging/onnxfold.pc.in
EXTRA_DIST += packaging/onnxfold-config.cmake.in packaging/onnxfold-config-version.cmake.in
EXTRA_DIST += LICENSE MANIFEST.in docs examples pyproject.toml python setup.py

dist-hook:
	find "$(distdir)" -depth \( -name __pycache__ -o -name '*.egg-info' \) -exec rm -rf {} +
