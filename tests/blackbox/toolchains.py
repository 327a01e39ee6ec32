"""For each common tool, a clean suite that uses it: a script, and the files that it needs."""

import os
from pathlib import Path

TOOLS = Path(os.environ.get("NSRUN_TEST_TOOLS", "/opt/nsrun-test-tools"))
NEWER = TOOLS / "package-managers/node_modules/.bin"


def search_path(box):
    """The system's programs come before conda's, which include a JDK of their own."""
    return f"{TOOLS}/node_modules/.bin:{box.env['PATH']}:{TOOLS}/conda/bin:{TOOLS}/conda/lib/dotnet"


CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-sandbox"
)
JUNIT4 = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"
JUNIT4_TEST = "public class OneTest { @org.junit.Test public void one() {} }"
PAGE = {"page.html": "<title>here</title>"}
GLOBAL_TEST = {"one.test.js": "describe('a', () => it('b', () => {}))"}
NODE_TEST = "import {test} from 'node:test'; const one: number = 1; test('a', () => {});"
SCRIPTED = {"package.json": '{"name": "a", "version": "1.0.0", "scripts": {"test": "node -e 0"}}'}
PYTEST = {"test_one.py": "def test_one(tmp_path):\n    (tmp_path / 'a').touch()\n"}
UNITTEST = {
    "test_one.py": "import unittest\nclass One(unittest.TestCase):\n    def test(self): pass\n"
}
GO = {
    "go.mod": "module a\ngo 1.19\n",
    "a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) { t.TempDir() }\n',
}
MINITEST = {
    "test_a.rb": "require 'minitest/autorun'\nclass A < Minitest::Test\n def test_a; end\nend\n"
}
WORKSPACE = {
    "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
    ".gitignore": "node_modules\n.nx\n.turbo\n",
    "check": "",
}

SUITES = {
    "jest": ("jest", {**GLOBAL_TEST, "package.json": "{}"}),
    "mocha": ("mocha one.test.js", GLOBAL_TEST),
    "vitest": ("vitest run --globals", GLOBAL_TEST),
    "jasmine": ("jasmine one.test.js", GLOBAL_TEST),
    "ava": (
        "ava",
        {"package.json": "{}", "test.js": "require('ava')('a', t => t.pass())"},
    ),
    "node-test": ("node --test a.js", {"a.js": "require('node:test')('a', () => {})"}),
    "c8": ("c8 mocha one.test.js", GLOBAL_TEST),
    "nyc": ("nyc mocha one.test.js", GLOBAL_TEST),
    "npm": ("npm install --offline --no-audit && npm test", SCRIPTED),
    "yarn": ("yarn install --offline && yarn test", SCRIPTED),
    "pnpm": ("pnpm install --offline && pnpm test", SCRIPTED),
    "yarn-4": (f"{NEWER}/yarn install && {NEWER}/yarn test", SCRIPTED),
    "pnpm-12": (f"{NEWER}/pnpm install --offline && {NEWER}/pnpm test", SCRIPTED),
    "bun-run": ("bun install && bun --bun run test", SCRIPTED),
    "tsx": ("tsx a.ts", {"a.ts": NODE_TEST}),
    "ts-node": ("ts-node -T a.ts", {"a.ts": NODE_TEST, "tsconfig.json": "{}"}),
    "jiti": ("jiti a.ts", {"a.ts": NODE_TEST}),
    "tsc": ("tsc --noCheck a.ts", {"a.ts": NODE_TEST}),
    "babel-register": ("mocha -r @babel/register one.test.js", GLOBAL_TEST),
    "esbuild": ("esbuild a.ts", {"a.ts": NODE_TEST}),
    "webpack": ("webpack ./one.test.js", GLOBAL_TEST),
    "eslint": ("eslint one.test.js", {**GLOBAL_TEST, "eslint.config.js": "module.exports = [{}]"}),
    "bun": ("bun test", {"a.test.ts": "import { test } from 'bun:test'; test('a', () => {});"}),
    "deno": ("deno test --no-check", {"a.test.ts": "Deno.test('a', () => {});"}),
    "nx": (
        "nx test",
        {
            **WORKSPACE,
            "nx.json": '{"targetDefaults": {"test": {"cache": true}}}',
            "package.json": '{"name": "a", "nx": {}, "scripts": {"test": "sh check"}}',
        },
    ),
    "turbo": (
        "turbo run test",
        {
            **WORKSPACE,
            "turbo.json": '{"tasks": {"test": {}}}',
            "package.json": '{"name": "a", "packageManager": "npm@10.0.0",'
            ' "scripts": {"test": "sh check"}}',
        },
    ),
    "playwright": (
        "playwright test",
        {
            **PAGE,
            "a.spec.js": "const { test } = require('@playwright/test');"
            "test.use({ launchOptions: { executablePath: '/usr/bin/chromium',"
            f" args: '{CHROMIUM_FLAGS}'.split(' ') }} }});"
            "test('a', ({ page }) => page.goto(`file://${process.cwd()}/page.html`));",
        },
    ),
    "puppeteer": (
        "node a.js",
        {
            **PAGE,
            "a.js": "require('puppeteer-core').launch({ executablePath: '/usr/bin/chromium',"
            f" args: '{CHROMIUM_FLAGS}'.split(' ') }}).then(async browser => {{"
            " await (await browser.newPage()).goto(`file://${process.cwd()}/page.html`);"
            " await browser.close(); });",
        },
    ),
    "chromium": (f"chromium {CHROMIUM_FLAGS} --dump-dom page.html", PAGE),
    "firefox": ('firefox-esr --headless --screenshot "$PWD/a.png" "file://$PWD/page.html"', PAGE),
    "selenium": (
        "/usr/bin/python3 a.py",
        {
            **PAGE,
            "a.py": "import os\nfrom selenium import webdriver\n"
            "options = webdriver.ChromeOptions()\n"
            f"for flag in '{CHROMIUM_FLAGS}'.split(): options.add_argument(flag)\n"
            "driver = webdriver.Chrome(options=options)\n"
            "driver.get(f'file://{os.getcwd()}/page.html')\ndriver.quit()\n",
        },
    ),
    "pytest": ("/usr/bin/python3 -m pytest -n 2 --cov .", PYTEST),
    "unittest": ("/usr/bin/python3 -m unittest", UNITTEST),
    "nose2": ("/usr/bin/python3 -m nose2", UNITTEST),
    "hypothesis": (
        "/usr/bin/python3 -m pytest",
        {
            "test_one.py": "from hypothesis import given, strategies\n"
            "@given(strategies.integers())\ndef test_one(number): pass\n"
        },
    ),
    "matplotlib": ("/usr/bin/python3 -c 'import matplotlib.pyplot as p; p.savefig(\"a\")'", {}),
    "tox": (
        "tox -e py",
        {**UNITTEST, "tox.ini": "[tox]\nskipsdist=true\n[testenv]\ncommands=python -m unittest\n"},
    ),
    "pip": ("/usr/bin/python3 -m venv v && v/bin/pip install --no-index setuptools", {}),
    "uv": (
        "uv run --offline --python /usr/bin/python3 python -m unittest",
        {**UNITTEST, "pyproject.toml": '[project]\nname = "a"\nversion = "1"\n'},
    ),
    "mypy": ("/usr/bin/python3 -m mypy test_one.py", PYTEST),
    "junit": (
        f"javac -cp {JUNIT4} OneTest.java &&"
        f" java -cp {JUNIT4}:. org.junit.runner.JUnitCore OneTest",
        {"OneTest.java": JUNIT4_TEST},
    ),
    "jna": (
        "java -cp /usr/share/java/jna.jar A.java",
        {
            "A.java": "class A { public static void main(String[] a) {"
            " System.out.println(com.sun.jna.Native.POINTER_SIZE); } }"
        },
    ),
    "ant": (
        "ant",
        {
            "OneTest.java": JUNIT4_TEST,
            "build.xml": f'<project><javac srcdir="." classpath="{JUNIT4}"/>'
            f'<junit fork="yes" haltonfailure="yes"><classpath path="{JUNIT4}:."/>'
            '<test name="OneTest"/></junit></project>',
        },
    ),
    "maven": (
        "cp -rL /usr/share/maven-repo repo && mvn -B -o -Dmaven.repo.local=repo test",
        {
            "src/test/java/OneTest.java": JUNIT4_TEST,
            "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>"
            "<artifactId>a</artifactId><version>1</version><properties>"
            "<maven.compiler.source>8</maven.compiler.source>"
            "<maven.compiler.target>8</maven.compiler.target></properties>"
            "<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>"
            "<version>4.x</version></dependency></dependencies></project>",
        },
    ),
    "gradle": (
        'gradle --offline --no-daemon -g "$HOME/.gradle" test',
        {
            "src/test/java/OneTest.java": JUNIT4_TEST,
            "build.gradle": "apply plugin: 'java'\n"
            f"dependencies {{ testImplementation files('{JUNIT4}'.split(':')) }}\n",
        },
    ),
    "dotnet": (
        "dotnet run",
        {
            "a.cs": "System.Console.WriteLine();",
            "a.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>'
            "<OutputType>Exe</OutputType>"
            "<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>"
            "</PropertyGroup></Project>",
        },
    ),
    "go": ("go test ./...", GO),
    "cargo": ("cargo init -q --lib --name a && cargo test -q --offline", {}),
    "rspec": ("rspec", {"spec/a_spec.rb": "describe('a') { it('b') {} }"}),
    "minitest": ("ruby test_a.rb", MINITEST),
    "bundler": (
        "bundle install --local && bundle exec rake",
        {
            **MINITEST,
            "Gemfile": "gem 'rake'\ngem 'minitest'\n",
            "Rakefile": "task(:default) { ruby 'test_a.rb' }",
        },
    ),
    "bats": ("bats a.bats", {"a.bats": "@test a {\n true\n}\n"}),
    "ccache": ("ccache gcc -c a.c", {"a.c": "int a;"}),
}
