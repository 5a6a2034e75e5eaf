# Plain PGXS. To keep several PostgreSQL versions apart, run `make -f ../Makefile` from a folder
# for each.
ROOT := $(dir $(firstword $(MAKEFILE_LIST)))
VPATH := $(filter-out ./,$(ROOT))
PG_CONFIG ?= pg_config

MODULE_big = holo
EXTENSION = holo
DATA = sql/holo--0.1.sql
SOURCES := $(patsubst $(ROOT)%,%,$(wildcard $(ROOT)src/*.c $(ROOT)src/*/*/*.c))
OBJS = $(SOURCES:.c=.o)
REGRESS := $(sort $(basename $(notdir $(wildcard $(ROOT)expected/*.out))))
REGRESS_OPTS = --load-extension=holo --encoding=UTF8

# Contracted multiply-adds would make answers depend on the CPU.
PG_CFLAGS = -std=gnu11 -O3 -g -pthread -fvisibility=hidden -ffp-contract=off -fno-math-errno \
	-Wno-declaration-after-statement -MMD -MP
PG_CPPFLAGS = -I$(ROOT)src -idirafter $(ROOT)src/pg/compat/missing
SHLIB_LINK = -pthread -lzstd -lpcre2-8 -lm $(ICU_LIBS)
EXTRA_CLEAN = $(OBJS:.o=.d)

# PostgreSQL's JIT has nothing to inline from holo.
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# conda-forge's PGXS names a compiler that it does not install.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = gcc
endif

# A warning that PostgreSQL's own compiler may have had, and Debian's lacks.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

# The core builds without PostgreSQL's include path, so that it cannot come to depend on it.
src/core/%.o: override CPPFLAGS = -I$(ROOT)src -D_GNU_SOURCE

$(OBJS): | object-folders
.PHONY: object-folders
object-folders:
	@mkdir -p $(sort $(dir $(OBJS)))

-include $(OBJS:.o=.d)
