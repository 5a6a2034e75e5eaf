# `make`, `make install` and `make installcheck` are plain PGXS. To keep several PostgreSQL versions
# apart, run `make -f ../Makefile` from a folder for each. docs/testing.md describes the tasks.
ROOT := $(dir $(firstword $(MAKEFILE_LIST)))
TASKS := test test-variants postgres-suites lint bench demo demo-psql demo-stop

ifneq ($(filter $(TASKS),$(MAKECMDGOALS)),)

# Tasks install PostgreSQL if it is missing, so they cannot depend on PGXS.
.PHONY: $(TASKS)
test:
	@$(ROOT)test/scripts/test $(ONLY)
test-variants:
	@$(ROOT)test/scripts/test-variants $(ONLY)
postgres-suites:
	@$(ROOT)test/scripts/postgres-suites $(abspath $(SOURCE))
lint:
	@$(ROOT)test/scripts/lint $(FILES)
bench:
	@$(ROOT)test/scripts/bench $(ARGS)
demo:
	@$(ROOT)test/scripts/demo start
demo-psql demo-stop:
	@$(ROOT)test/scripts/demo $(@:demo-%=%)

else

PG_CONFIG ?= pg_config

MODULE_big = holo
EXTENSION = holo
DATA_built = holo--0.1.sql
SOURCES := $(patsubst $(ROOT)%,%,$(wildcard $(ROOT)src/*.c $(ROOT)src/*/*/*.c))
OBJS = $(SOURCES:.c=.o)
names = $(sort $(basename $(notdir $(wildcard $(ROOT)$(1)))))
REGRESS := $(call names,expected/*.out)
DATABASE_OPTS = --load-extension=holo --encoding=UTF8 --no-locale
REGRESS_OPTS = $(DATABASE_OPTS) --launcher=$(ROOT)test/scripts/in-empty-database
ISOLATION := $(call names,test/isolation/specs/*.spec)
ISOLATION_OPTS = $(DATABASE_OPTS) --inputdir=$(ROOT)test/isolation

OPTIMIZE = -O3

# Contracted multiply-adds would make answers depend on the CPU.
PG_CFLAGS = -std=gnu11 $(OPTIMIZE) -g -pthread -fvisibility=hidden -ffp-contract=off -fno-math-errno \
	-Wno-declaration-after-statement -MMD -MP
PG_CPPFLAGS = -I$(ROOT)src -idirafter $(ROOT)src/pg/compat/missing
SHLIB_LINK = -pthread $(CORE_LIBS) $(ICU_LIBS)
include $(ROOT)src/core/libraries.mk
EXTRA_CLEAN = $(OBJS:.o=.d)

# PostgreSQL's JIT has nothing to inline from holo.
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PostgreSQL's server headers are missing: install them, set PG_CONFIG, or run `make demo`)
endif
include $(PGXS)

# Only sources come from the root: objects there may have been built for another PostgreSQL.
srcdir := $(ROOT)
VPATH :=
vpath %.c $(ROOT)
vpath %.control $(ROOT)

# conda-forge's PGXS names a compiler that it does not install.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = gcc
endif

# A warning that PostgreSQL's own compiler may have had, and Debian's lacks.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

# The core builds without PostgreSQL's include path, so that it cannot come to depend on it.
src/core/%.o: override CPPFLAGS = -I$(ROOT)src -D_GNU_SOURCE

holo--0.1.sql: $(sort $(wildcard $(ROOT)sql/extension/*.sql))
	cat $^ >$@

$(OBJS): | object-folders
.PHONY: object-folders test-includes
object-folders:
	@mkdir -p $(sort $(dir $(OBJS)))

# Tests say when rows are flushed, and include their helpers as sql/NAME.sql.
installcheck: export PGOPTIONS += -c holo.enable_upkeep=off
installcheck: test-includes
test-includes:
	@test -d sql || ln -s $(ROOT)sql sql

-include $(OBJS:.o=.d)

endif
