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

include plugin/plugin.am
include plugin/collectd/collectd.am
include contrib/cmstat/cmstat.am
include contrib/fleet.am
include tests/lab/lab.am
include tests/bench/bench.am
include tests/unit/unit.am
include tests/fuzz/fuzz.am

.PHONY: $(PHONY_TARGETS)
