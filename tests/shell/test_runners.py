"""Which command lines count as a run of the tests."""

import os
import random
import subprocess

import pytest

from support.shell.rules import forbidding
from support.shell.runners import runs_tests

RUNS = [
    "cd api && .venv/bin/python -m pytest -q 2>&1",
    "cd api\npytest -q\n",
    "CI=1 npm run test",
    "npm run test:unit",
    "npm --prefix web test",
    "pnpm --filter web test",
    "pnpm exec vitest run",
    "npx --yes jest",
    *("npm t", "npm -w core test", "npm run -w core test", "pnpm -w test", "pnpm -F core test", "pnpm --dir web test"),
    *("yarn workspace core test", "npx turbo run test", "npx nx test core", "npx playwright test", "npx tape 't/*.js'"),
    *("npx tsx --test", "node --import tsx --test", "make check", "./gradlew :app:check"),
    *("pnpm -w vitest run", "make check-all", "mvn clean install", "./gradlew build", "ninja -C build test"),
    *("cmake --build build --target test", "meson test", "python -m django test", "ctest --test-dir build"),
    "./gradlew :format:test",
    "node --test test/",
    "timeout 60 pytest -x",
    "uv run --with pytest python -m pytest",
    "python -W error -m unittest discover",
    "coverage run -m pytest",
    "python manage.py test",
    '"$VENV/bin/pytest" -q',
    "pytest -k 'a|b' # only those",
    "pytest \\\n  -q",
    "pytest > log 2>&1;",
    "(cd api && pytest) && echo ok",
    "cat > test_a.py <<'END'\ndef test_a(): pass\nEND\npytest",
    "set -euo pipefail; pytest | tail",
    "go test -run 'TestA|TestB' ./...",
    "cargo +nightly test",
    "cargo nextest run",
    "make -C lib -j 4 clean test",
    "./mvnw -q clean verify",
    "./gradlew :app:test",
    "bundle exec rspec",
    "bundle exec rake test",
    *("rake spec", "bin/rails test", "ruby -Ilib -I test test/cart_test.rb", "bundle exec ruby test_cart.rb"),
    *("php -d memory_limit=1G vendor/bin/phpunit", "php artisan test", "vendor/bin/pest", "flutter test"),
    *("./gradlew :app:testDebugUnitTest", "gradle integrationTest", "cmake --build b -t test", "npm run test:check"),
    *("npm run check", "turbo run check test", "rails test:system"),
]
DOES_NOT = [
    "pytest | tail",
    "pytest || true",
    "true || pytest",
    "pytest; echo $?",
    "pytest &",
    "! pytest",
    "echo $(pytest)",
    "pip install pytest",
    "python -m pip install pytest",
    "uv add pytest",
    "npm install jest",
    "pytest --version",
    "python -m pytest --collect-only -q",
    "pytest -V",
    "pytest --setup-plan",
    "cargo test --no-run",
    "cargo run test",
    *("cargo check", "npm run check-types", "npm run check:format", "make check-format", "npx vitest list"),
    *("npx playwright install", "python manage.py check", "yarn workspace test build"),
    *("npm run format:check", "npx jasmine init", "mvn test-compile", "ctest -N", "make install", "cmake --build b"),
    *("./gradlew build -xtest", "gradle build --exclude-task test", "mvn package -D skipTests", "ninja -n test"),
    *("ruby -wc a_test.rb", "ruby test_helper.rb", "ruby -c cart_test.rb", "ruby tidy.rb cart_test.rb", "rspec --init"),
    *("php -l vendor/bin/phpunit", "phpunit --list-tests", "gradle -m test", "gradle cleanTest", "make spec"),
    "go run test.go",
    "mvn verify -DskipTests",
    "gradle build -x test",
    "make -C tests",
    "make tests/ring.o",
    "git commit -m 'Mend it; pytest passes'",
    "echo 'run (pytest)'",
    "cat > notes <<'END'\nmake; make test\nEND",
    "# cd api; pytest",
    "pytest-watch",
    "node app.js --test",
    "python 'pytest",
]


@pytest.mark.parametrize("line", RUNS)
def test_a_run_of_the_tests_counts(line):
    assert runs_tests(line)


@pytest.mark.parametrize("line", DOES_NOT)
def test_a_line_whose_status_is_not_the_tests_does_not_count(line):
    assert not runs_tests(line)


def random_line(chance, depth):
    if not depth:
        return chance.choice(["pytest", "pytest", "true", "false", "pytest 2>&1", "echo '; pytest'"])
    left, right = (random_line(chance, chance.randrange(depth)) for _ in range(2))
    forms = ["{} && {}", "{} || {}", "{}; {}", "{}\n{}", "{} | {}", "{} & {}", "( {} ) && {}", "{} && {{ {}; }}"]
    return chance.choice(forms).format(left, right)


def test_bash_never_ends_a_line_that_counts_with_status_0_if_the_tests_fail(tmp_path):
    (tmp_path / "pytest").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "pytest").chmod(0o755)
    chance = random.Random(17)
    lines = [chance.choice(["", "set -o pipefail; "]) + random_line(chance, 3) for _ in range(600)]
    counting = list(filter(runs_tests, lines))
    assert len(counting) > 100
    for line in counting:
        done = subprocess.run(["bash", "-c", line], env={"PATH": f"{tmp_path}:{os.defpath}"}, capture_output=True)
        assert done.returncode, line


def test_the_options_of_test_launchers_hide_no_command_from_a_deny_rule():
    assert forbidding("release --workspace publish", ["release publish"]) == "release publish"
