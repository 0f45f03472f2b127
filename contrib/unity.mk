# Stands in for a build folder's Makefile, as its GNUmakefile, and compiles several sources at a time.
# Most of a file's time goes on headers and their templates, so a whole build takes a third as long.

top := $(shell sed -n 's/^abs_top_srcdir = //p' Makefile)
targets := $(shell sed -n 's/^am_\([A-Za-z0-9_]*\)_OBJECTS = .*/\1/p' Makefile)

# Automake's own flags, for target $1.
own_or_common = $(if $(filter undefined,$(origin $1_$2)),$(AM_$2),$($1_$2))
unity_flags = $(DEFS) $(DEFAULT_INCLUDES) $(call own_or_common,$1,CPPFLAGS) $(CPPFLAGS) \
  $(call own_or_common,$1,$2) $($2) -MD -MP -MT $@ -MF $(@:%=%.d) -c -o $@ $<
unity_cxx = $(CXX) -Wno-subobject-linkage $(call unity_flags,$1,CXXFLAGS)

define unite
unity_$1 = $$(eval unity_$1 := \
  $$(shell $(top)/contrib/unite unity/$1 $(top) $$(filter %.cc,$$($1_SOURCES))))$$(unity_$1)
override am_$1_OBJECTS = $$(unity_$1:%=%.$(if $(filter %_la,$1),lo,o)) \
  $$(patsubst %.c,unity/$1/%.lo,$$(filter %.c,$$($1_SOURCES)))
unity/$1/%.o: unity/$1/%.cc
	$$(AM_V_CXX)$$(call unity_cxx,$1)
unity/$1/%.lo: unity/$1/%.cc
	$$(AM_V_CXX)$$(LIBTOOL) $$(AM_V_lt) --tag=CXX --mode=compile $$(call unity_cxx,$1)
unity/$1/%.lo: $(top)/%.c
	$$(AM_V_CC)mkdir -p $$(@D) && \
	  $$(LIBTOOL) $$(AM_V_lt) --tag=CC --mode=compile $$(CC) $$(call unity_flags,$1,CFLAGS)
endef
$(foreach target,$(targets),$(eval $(call unite,$(target))))

include Makefile
-include $(shell find unity -name "*.d" 2>/dev/null)

# Each link would optimize the whole stack again, and only the components gain by that.
unity/src_libstack_la/%.lo unity/src_libroceway_la/%.lo: override CXXFLAGS += -ffat-lto-objects
unity/src_liboperator_la/%.lo unity/src_cli_%.o unity/test_%.o unity/contrib_%.o: \
  override CXXFLAGS += -fno-lto
unity/src_cli_%.o unity/src_liboperator_la/src-cli-%.lo: override CXXFLAGS += -O0
$(bin_PROGRAMS) $(check_PROGRAMS) $(EXTRA_PROGRAMS): private override CXXFLAGS += -fno-lto

.PHONY: print-unity
print-unity:
	$(info $(foreach target,$(targets),$(unity_$(target):%=$(CURDIR)/%.cc)))
