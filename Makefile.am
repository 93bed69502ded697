AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(MNL_CFLAGS) $(YAML_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNINGS)
ARFLAGS = cr
PIC = -fPIC -fvisibility=hidden

CLEANFILES = builtin-rules.c
EXTRA_DIST = .clang-format .clang-tidy LICENSE README.md docs
EXTRA_PROGRAMS =
PHONY_TARGETS =
dist_man_MANS = docs/collectd-rdma_cm.5
dist_pkgdata_DATA = \
	collectd.conf.d/builtin-rules.yaml \
	collectd.conf.d/example-rules.yaml \
	collectd.conf.d/rdma_cm.conf

# Every step, less the socket, for which tests link a model of the kernel.
core_sources = \
	include/rdma_cm/array.h \
	include/rdma_cm/census.h \
	include/rdma_cm/clock.h \
	include/rdma_cm/endpoint.h \
	include/rdma_cm/inventory.h \
	include/rdma_cm/monitor.h \
	include/rdma_cm/nldev.h \
	include/rdma_cm/rules.h \
	include/rdma_cm/selection.h \
	include/rdma_cm/tally.h \
	include/rdma_cm/text.h \
	include/rdma_cm/vocabulary.h \
	plugin/base/array.c \
	plugin/base/clock.c \
	plugin/base/endpoint.c \
	plugin/base/selection.c \
	plugin/base/text.c \
	plugin/base/vocabulary.c \
	plugin/nldev/ask.c \
	plugin/nldev/attributes.c \
	plugin/nldev/attributes.h \
	plugin/nldev/decode.c \
	plugin/nldev/decode.h \
	plugin/nldev/devices.c \
	plugin/nldev/dump.c \
	plugin/nldev/exchange.h \
	plugin/nldev/link.c \
	plugin/nldev/link.h \
	plugin/nldev/private.h \
	plugin/nldev/resources.c \
	plugin/nldev/socket.h \
	plugin/census/by_dump.c \
	plugin/census/by_number.c \
	plugin/census/census.c \
	plugin/census/numbering.c \
	plugin/census/numbering.h \
	plugin/census/ranges.c \
	plugin/census/ranges.h \
	plugin/census/roster.c \
	plugin/census/roster.h \
	plugin/census/survey.c \
	plugin/census/survey.h \
	plugin/inventory/history.c \
	plugin/inventory/history.h \
	plugin/inventory/inventory.c \
	plugin/inventory/owners.c \
	plugin/inventory/owners.h \
	plugin/inventory/proc.c \
	plugin/inventory/proc.h \
	plugin/inventory/queue_pairs.c \
	plugin/inventory/queue_pairs.h \
	plugin/inventory/roles.c \
	plugin/inventory/roles.h \
	plugin/rules/document.c \
	plugin/rules/document.h \
	plugin/rules/file.c \
	plugin/rules/file.h \
	plugin/rules/filter.c \
	plugin/rules/parse.c \
	plugin/rules/rulebook.c \
	plugin/tally/caps.c \
	plugin/tally/caps.h \
	plugin/tally/directory.c \
	plugin/tally/directory.h \
	plugin/tally/names.c \
	plugin/tally/names.h \
	plugin/tally/peers.c \
	plugin/tally/peers.h \
	plugin/tally/series.c \
	plugin/tally/series.h \
	plugin/tally/subjects.c \
	plugin/tally/subjects.h \
	plugin/tally/tally.c \
	plugin/monitor/monitor.c \
	plugin/monitor/settings.c
core_libraries = $(MNL_LIBS) $(YAML_LIBS)

noinst_LIBRARIES = librdma_cm.a
librdma_cm_a_SOURCES = $(core_sources) plugin/nldev/socket.c
nodist_librdma_cm_a_SOURCES = builtin-rules.c
librdma_cm_a_CFLAGS = $(AM_CFLAGS) $(PIC)

builtin-rules.c: collectd.conf.d/builtin-rules.yaml Makefile
	$(AM_V_GEN){ echo '#include <stddef.h>' && \
	  echo 'const char builtin_rules_file[] = "$(pkgdatadir)/builtin-rules.yaml";' && \
	  echo 'const unsigned char builtin_rules_text[] = {' && \
	  od -An -v -tu1 $(srcdir)/collectd.conf.d/builtin-rules.yaml | \
	    sed 's/[0-9][0-9]*/&,/g' && \
	  echo '};' && \
	  echo 'const size_t builtin_rules_size = sizeof builtin_rules_text;'; \
	} >$@.new && mv $@.new $@

# The plugin is for Linux only, so it needs no libtool.
plugin_PROGRAMS = rdma_cm.so
rdma_cm_so_SOURCES = \
	plugin/collectd/daemon.h \
	plugin/collectd/options.c \
	plugin/collectd/options.h \
	plugin/collectd/plugin.c \
	plugin/collectd/worker.c \
	plugin/collectd/worker.h
rdma_cm_so_CPPFLAGS = $(AM_CPPFLAGS) $(COLLECTD_CPPFLAGS)
rdma_cm_so_CFLAGS = $(AM_CFLAGS) $(PIC) -pthread
rdma_cm_so_LDFLAGS = -shared \
	-Wl,--version-script=$(srcdir)/plugin/collectd/exports.map
rdma_cm_so_LDADD = librdma_cm.a $(core_libraries)
EXTRA_DIST += plugin/collectd/exports.map

if CMSTAT
bin_PROGRAMS = rdma-cmstat
dist_man_MANS += contrib/cmstat/rdma-cmstat.8
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/cmstat/completion/rdma-cmstat
endif
rdma_cmstat_SOURCES = \
	contrib/cmstat/arguments.c \
	contrib/cmstat/arguments.h \
	contrib/cmstat/columns.c \
	contrib/cmstat/columns.h \
	contrib/cmstat/hints.c \
	contrib/cmstat/hints.h \
	contrib/cmstat/main.c \
	contrib/cmstat/messages.c \
	contrib/cmstat/messages.h \
	contrib/cmstat/print.c \
	contrib/cmstat/print.h \
	contrib/cmstat/row.h \
	contrib/cmstat/select.c \
	contrib/cmstat/select.h
rdma_cmstat_CPPFLAGS = $(AM_CPPFLAGS) $(SMARTCOLS_CFLAGS)
rdma_cmstat_LDADD = librdma_cm.a $(core_libraries) $(SMARTCOLS_LIBS)

# The operator's copy is never overwritten, and is removed only if unedited.
shipped_conf = $(srcdir)/collectd.conf.d/rdma_cm.conf
installed_conf = $(DESTDIR)$(collectdconfdir)/rdma_cm.conf

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(collectdconfdir)'
	test -e '$(installed_conf)' || test -h '$(installed_conf)' || \
	  $(INSTALL_DATA) $(shipped_conf) '$(installed_conf)'

uninstall-local:
	if cmp -s $(shipped_conf) '$(installed_conf)'; then \
	  rm -f '$(installed_conf)'; \
	elif test -e '$(installed_conf)'; then \
	  echo 'Kept $(installed_conf): remove its LoadPlugin line, or collectd will not start.'; \
	fi

AM_DISTCHECK_CONFIGURE_FLAGS = --with-collectd-plugindir="$$dc_install_base/lib/collectd"

include contrib/fleet.am
include tests/lab/lab.am
include tests/bench/bench.am
include tests/unit/unit.am
include tests/fuzz/fuzz.am

.PHONY: $(PHONY_TARGETS)
