SOURCES := $(shell find src -name '*.java')
TESTS := $(subst /,.,$(patsubst src/test/java/%.java,%,$(sort $(filter src/test/java/%Test.java,$(SOURCES)))))

.PHONY: compile test clean

compile: clean
	@javac -d build $(SOURCES)

test: compile
	@for class in $(TESTS); do java -ea -cp build $$class || exit 1; echo "ok $$class"; done

clean:
	@rm -rf build
