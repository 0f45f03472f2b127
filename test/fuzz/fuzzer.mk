# Builds the fuzzer in the current folder. fuzz_test.py sets ROOT, BUILD and PARSERS.
#
# clang compiles only the targets and the parsers, with coverage, AddressSanitizer and UBSan. The
# rest of Roceway comes from the library in BUILD.

targets := $(wildcard $(ROOT)/test/fuzz/*.cc)
simulator := test/sim/network.o
objects := $(patsubst $(ROOT)/%.cc,%.o,$(targets) $(PARSERS))

# In the other order, -gdwarf-4 would ask for all debugging information.
flags := -std=c++20 -gdwarf-4 -gline-tables-only -MD -MP -I$(ROOT)/src -I$(ROOT) -I$(BUILD) \
  -fsanitize=address,undefined -fsanitize-trap=undefined -fno-sanitize=vptr,function
coverage := -fsanitize=fuzzer-no-link

fuzz: $(objects) $(simulator) $(BUILD)/src/.libs/libstack.a
	g++ -fsanitize=address,undefined -pthread -Wl,--allow-multiple-definition -o $@ $^ \
	  $$(clang++ -print-file-name=libclang_rt.fuzzer-$$(uname -m).a) \
	  $$(pkg-config --libs ucx libisal hwloc libibverbs libmnl)

$(objects): %.o: $(ROOT)/%.cc headers.pch
	mkdir -p $(@D)
	clang++ $(flags) $(coverage) -include-pch headers.pch -c -o $@ $<

# The simulator reads nothing from the network, so its branches are not to guide the fuzzer.
$(simulator): %.o: $(ROOT)/%.cc
	mkdir -p $(@D)
	clang++ $(flags) -c -o $@ $<

# Most of a source's time would go on headers, so those that the targets include are compiled once.
headers.pch: $(targets)
	grep -h '^#include' $(targets) | grep -v '"test/' >headers.h
	clang++ $(flags) $(coverage) -fpch-instantiate-templates -x c++-header -o $@ headers.h

-include headers.d $(objects:.o=.d) $(simulator:.o=.d)
