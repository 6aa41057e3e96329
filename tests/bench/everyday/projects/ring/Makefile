CFLAGS = -std=c11 -g -Wall -Werror -Isrc
LDLIBS = -lm
SOURCES = $(wildcard src/*.c)
TESTS = $(patsubst tests/%.c,%,$(wildcard tests/test_*.c))

.PHONY: test clean $(TESTS)

test: $(TESTS)

$(TESTS):
	@mkdir -p build
	$(CC) $(CFLAGS) -o build/$@ tests/$@.c $(SOURCES) $(LDLIBS)
	build/$@

clean:
	rm -rf build
