# One Makefile builds everything. Each folder lists its files in a module.am, by adding to the
# variables that start here. Paths are always relative to the top of the tree.

ACLOCAL_AMFLAGS = -I m4
AM_DISTCHECK_CONFIGURE_FLAGS = --with-slurm=$(SLURM_PREFIX) \
	--with-slurm-plugin-dir=$(SLURM_PLUGIN_DIR) \
	--with-slurm-source=$(SLURM_SOURCE) --with-slurm-build=$(SLURM_BUILD)

AM_CPPFLAGS = -I$(builddir) -I$(srcdir)/src $(RAPIDJSON_CFLAGS)
AM_CFLAGS = $(WARNING_FLAGS) -pthread
# With -fPIC throughout, libraries and programs can share one precompiled header.
BASE_CXXFLAGS = $(CXX20_FLAGS) $(WARNING_FLAGS) $(SANITIZER_FLAGS) -pthread -fPIC \
	-fvisibility=hidden -fvisibility-inlines-hidden
AM_CXXFLAGS = $(BASE_CXXFLAGS) -include precompiled.hpp

overlaydir = $(pkglibdir)/overlay

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES = libpolicy.la
check_LTLIBRARIES =
pkglib_LTLIBRARIES =
overlay_LTLIBRARIES =
dist_man_MANS =
dist_doc_DATA =
TESTS =
EXTRA_DIST = .clang-format .clang-tidy src/precompiled.hpp
BUILT_SOURCES = precompiled.hpp.gch
CLEANFILES = precompiled.hpp.gch

precompiled.hpp.gch: src/precompiled.hpp
	$(AM_V_CXX)$(CXX) $(CPPFLAGS) $(BASE_CXXFLAGS) $(CXXFLAGS) -x c++-header -c $< -o $@

# The policy: plain C++ that sees no header of slurmctld.
POLICY_FILES =
libpolicy_la_LIBADD =
nodist_EXTRA_libpolicy_la_SOURCES = link_as.cpp

# The host code and the policy, shared by all plugins. Slurm closes and reopens plugins, so
# nodelete keeps the library and its state in place. Binding stays lazy because clients load the
# library too, and lack most functions of slurmctld.
HOST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/plugins $(SLURM_INTERNAL_CPPFLAGS)
HOST_FILES =
libdovetail_la_CPPFLAGS = $(HOST_CPPFLAGS)
libdovetail_la_LIBADD = libpolicy.la
libdovetail_la_LDFLAGS = -avoid-version -Wl,-z,nodelete -Wl,-z,lazy \
	-Wl,--version-script=$(srcdir)/plugins/libdovetail.map
EXTRA_libdovetail_la_DEPENDENCIES = plugins/libdovetail.map

# A plugin and its overlay twin are declared like this, and mark their entry points with
# DOVETAIL_EXPORT:
#
#   pkglib_LTLIBRARIES += sched_dovetail.la
#   sched_dovetail_la_SOURCES = plugins/sched/sched.cpp
#   sched_dovetail_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
#   sched_dovetail_la_LDFLAGS = $(PLUGIN_LDFLAGS)
#   sched_dovetail_la_DEPENDENCIES = $(PLUGIN_DEPS)
#
#   overlay_LTLIBRARIES += sched_backfill.la
#   sched_backfill_la_SOURCES = $(sched_dovetail_la_SOURCES)
#   sched_backfill_la_CPPFLAGS = $(OVERLAY_CPPFLAGS)
#   sched_backfill_la_LDFLAGS = $(OVERLAY_LDFLAGS)
#   sched_backfill_la_DEPENDENCIES = $(PLUGIN_DEPS)
#
# The library goes to the linker behind libtool's back, which would add an absolute run path.
# A thin plugin may call nothing in the C library, but packaging checks expect it to be named.
MODULE_LDFLAGS = -module -avoid-version -Wl,-z,lazy \
	-Wl,--version-script=$(srcdir)/plugins/plugin.map -Wl,.libs/libdovetail.so \
	-Wl,--enable-new-dtags -Wl,--push-state,--no-as-needed,-lc,--pop-state
PLUGIN_CPPFLAGS = $(HOST_CPPFLAGS)
PLUGIN_LDFLAGS = $(MODULE_LDFLAGS) -Wl,-rpath,'$$ORIGIN'
PLUGIN_DEPS = libdovetail.la plugins/plugin.map
OVERLAY_CPPFLAGS = $(HOST_CPPFLAGS) -DDOVETAIL_OVERLAY
OVERLAY_LDFLAGS = $(MODULE_LDFLAGS) -Wl,-rpath,'$$ORIGIN/..'
EXTRA_DIST += plugins/libdovetail.map plugins/plugin.map

include src/text/module.am
include src/model/module.am
include src/priority/module.am
include src/placement/module.am
include src/plan/module.am
include src/forecast/module.am
include src/classes/module.am
include src/config/module.am
include src/replay/module.am
include src/explain/module.am
include src/facts/module.am
include src/snapshot/module.am
include src/cli/module.am
include plugins/host/slurm/module.am
include plugins/host/release/module.am
include plugins/host/records/module.am
include plugins/host/shared/module.am
include plugins/host/sched/module.am
include plugins/host/select/module.am
include plugins/host/priority/module.am
include plugins/host/submit/module.am
if PLUGINS
pkglib_LTLIBRARIES += libdovetail.la
include plugins/sched/module.am
include plugins/priority/module.am
include plugins/select/module.am
include plugins/job_submit/module.am
include plugins/spank/module.am
include testsuite/testbed/module.am
include testsuite/benchmark/module.am
endif
include testsuite/unit/module.am
include testsuite/golden/module.am
include testsuite/cluster/module.am
include testsuite/fuzz/module.am
include doc/module.am
include contrib/module.am
include unity.am

# Some folders are distributed whole.
dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

# For clang-tidy and editors: flags with which any source compiles, one on each line. They leave
# out the precompiled header, which would hide a missing #include.
CLEANFILES += compile_flags.txt
compile_flags.txt: Makefile
	@printf '%s\n' -xc++ $(CXX20_FLAGS) $(DEFS) \
	  $(foreach name,$(sort $(filter %CPPFLAGS,$(.VARIABLES))),$($(name))) >$@

.PHONY: check-programs
check-programs: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)
