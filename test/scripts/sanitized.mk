# Unit tests and fuzzers, linked with the core under ASan and UBSan. Run from the checkout's root.
OUT := build/sanitized
CORE := $(patsubst %.c,$(OUT)/%.o,$(wildcard src/core/*/*.c))

CC := clang
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
CFLAGS := -std=gnu11 -O1 -g -pthread -ffp-contract=off -fno-strict-aliasing -Isrc -Itest -I. \
	-D_GNU_SOURCE -MMD -MP $(SANITIZE) -fsanitize=fuzzer-no-link
# Position-independent programs collide with ASan's heap on kernels with wide address randomization.
LDFLAGS := -no-pie -pthread $(SANITIZE)
include src/core/libraries.mk
LDLIBS := $(CORE_LIBS) -licui18n -licuuc

$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

$(OUT)/core.a: $(CORE)
	rm -f $@
	$(AR) rcsT $@ $^

$(OUT)/%_test: $(OUT)/test/unit/%_test.o $(OUT)/core.a
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(OUT)/%_fuzz: $(OUT)/test/fuzz/%_fuzz.o $(OUT)/core.a
	$(CC) $(LDFLAGS) -fsanitize=fuzzer $^ $(LDLIBS) -o $@

.SECONDARY:
-include $(wildcard $(CORE:.o=.d) $(OUT)/test/*/*.d)
