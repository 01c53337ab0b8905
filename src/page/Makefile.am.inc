libcore_la_SOURCES += src/page/graphs.c
libcore_la_SOURCES += src/page/graphs.h
libcore_la_SOURCES += src/page/json.c
libcore_la_SOURCES += src/page/json.h
libcore_la_SOURCES += src/page/kinship.c
libcore_la_SOURCES += src/page/kinship.h
libcore_la_SOURCES += src/page/page.c
libcore_la_SOURCES += src/page/page.h
libcore_la_SOURCES += src/page/shown.c
libcore_la_SOURCES += src/page/shown.h

VIEW = $(srcdir)/src/page/view
# Each comes after those that it imports.
VIEW_MODULES = $(VIEW)/dom.js $(VIEW)/graph.js $(VIEW)/scopes.js $(VIEW)/columns.js $(VIEW)/layers.js $(VIEW)/scene.js \
               $(VIEW)/paint.js $(VIEW)/pane.js $(VIEW)/details.js $(VIEW)/summary.js $(VIEW)/main.js
VIEW_FILES = src/page/embed.sh $(VIEW)/view.html $(VIEW)/view.css $(VIEW_MODULES)
EXTRA_DIST += $(VIEW_FILES)
nodist_libcore_la_SOURCES += src/page/view.c
CLEANFILES += src/page/view.c

src/page/view.c: $(VIEW_FILES)
	$(AM_V_GEN)$(MKDIR_P) src/page && \
	$(SHELL) $(srcdir)/src/page/embed.sh $(VIEW)/view.html $(VIEW)/view.css $(VIEW_MODULES) >$@~ && mv $@~ $@
