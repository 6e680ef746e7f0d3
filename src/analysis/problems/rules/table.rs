//! The rules, tool by tool. Where several recognise a line, the first has it.

use super::Frame::{Arrow, Go, Java, JavaScript, NodeHeader, PytestCall, PytestEnd, Python, Sanitizer};
use super::Near::{self, Above, Below};
use super::{Role, Rule};

/// The tool stops at once, so any other work after the line means that something recovered.
const LAST: usize = 0;
/// The tool would say so if a rerun passed, so a few lines from a wrapper or a script may follow.
const NEAR_END: usize = 5;
/// The tool has given up, but jobs that are still running may print any amount.
const ANYWHERE: usize = usize::MAX;

type Words = &'static [&'static str];

const fn rule(role: Role, _id: &'static str, keywords: Words, pattern: &'static str) -> Rule {
    Rule {
        #[cfg(test)]
        id: _id,
        #[cfg(test)]
        example: "",
        role,
        keywords,
        after_block: None,
        pattern,
        near: &[],
        fatal_within: None,
    }
}

const fn error(id: &'static str, keywords: Words, pattern: &'static str) -> Rule {
    rule(Role::Error, id, keywords, pattern)
}

const fn summary(id: &'static str, keywords: Words, pattern: &'static str) -> Rule {
    rule(Role::Summary, id, keywords, pattern)
}

const fn closing(id: &'static str, keywords: Words, pattern: &'static str) -> Rule {
    rule(Role::Closing, id, keywords, pattern)
}

const fn success(id: &'static str, keywords: Words, pattern: &'static str) -> Rule {
    rule(Role::Success, id, keywords, pattern)
}

impl Rule {
    const fn fatal(self, within: usize) -> Self {
        Self { fatal_within: Some(within), ..self }
    }

    const fn near(self, near: &'static [Near]) -> Self {
        Self { near, ..self }
    }

    const fn after_block(self, mark: &'static str) -> Self {
        Self { after_block: Some(mark), ..self }
    }

    /// Only tests need the example, so the program is built without it.
    const fn example(self, _example: &'static str) -> Self {
        Self {
            #[cfg(test)]
            example: _example,
            ..self
        }
    }
}

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    // make, ninja and CMake
    success("make.ignored", &["(ignored)"], r"^g?make(?:\[\d+\])?: .* \(ignored\)$")
        .example("make: [Makefile:2: clean] Error 1 (ignored)"),
    closing("make.waiting", &["Waiting for unfinished"], r"^g?make: \*\*\* Waiting for unfinished jobs").fatal(ANYWHERE)
        .example("make: *** Waiting for unfinished jobs....\nCC b.o"),
    closing("make.cleanup", &["*** Deleting", "*** Waiting"], r"^g?make(?:\[\d+\])?: \*\*\* (?:Deleting|Waiting)")
        .example("make: *** Deleting file 'a.o'"),
    success("make.interrupted", &["] Interrupt"], r"make(?:\[\d+\])?: \*\*\* \[.*\] Interrupt")
        .example("^Cmake: *** [Makefile:2: all] Interrupt"),
    summary("make.recipe", &[": *** ["], r"^g?make(?:\[\d+\])?: \*\*\* \[(?:(?<file>[^:\]]+):(?<line>\d+): )?").fatal(LAST)
        .example("make: *** [Makefile:2: all] Error 1"),
    error("make.stop", &[": *** "], r"^(?:g?make(?:\[\d+\])?|(?<file>[^\s:]+):(?<line>\d+)): \*\*\* ").fatal(LAST)
        .example("Makefile:2: *** missing separator.  Stop."),
    summary("make.kept_going", &["not remade"], r"^g?make(?:\[\d+\])?: Target .* not remade because of errors").fatal(LAST)
        .example("make: Target 'all' not remade because of errors."),
    summary("ninja.stopped", &["ninja: build stopped"], r"^ninja: build stopped: (?:subcommand|cannot)").fatal(LAST)
        .example("ninja: build stopped: subcommand failed."),
    error("cmake.error", &["CMake Error"], r"^CMake Error(?: at (?<file>.+?):(?<line>\d+)|:| in )").fatal(LAST)
        .example("CMake Error at CMakeLists.txt:3 (add_executable):\n  Cannot find source file:"),
    summary("cmake.failed", &["errors occurred!", "step failed.", "Errors while running"],
        r"^(?:-- Configuring incomplete, errors occurred|CMake Generate step failed|Errors while running CTest)").fatal(NEAR_END)
        .example("-- Configuring incomplete, errors occurred!"),

    // Linkers, then gcc, clang, javac and the many that write errors as they do
    summary("ld.failed", &["ld returned", "linker command failed"], r"^\S+: error: (?:ld returned|linker command failed)").fatal(LAST)
        .example("collect2: error: ld returned 1 exit status"),
    error("ld.symbol", &["undefined reference to", "multiple definition of"],
        r"^(?:\S*ld\S*: )?(?:(?<file>[^\s:]+):(?:(?<line>\d+)|\(\S+\)): )?.*(?:undefined reference to|multiple definition of) [`']")
        .example("main.c:(.text+0xa): undefined reference to `helper'"),
    error("ld.missing", &["ld: cannot find", "ld: library ", "Undefined symbols for"], r"^(?:\S*ld: (?:cannot find|library )|Undefined symbols for)")
        .example("/usr/bin/ld: cannot find -lnope: No such file or directory"),
    error("compiler.error", &["error: ", "Error: "],
        r"^(?<file>[^\s:][^:]*):(?<line>\d+)(?::\d+)?: (?:(?:fatal |internal compiler )?error|Error): ").fatal(LAST)
        .example("main.c:3:5: error: 'x' undeclared (first use in this function)\n    3 |     x = 1;"),
    summary("compiler.count", &[" error"], r"^(?:(?:\d+ warnings? and )?[1-9]\d* errors? generated\.|[1-9]\d* errors?)$").fatal(LAST)
        .example("1 warning and 2 errors generated."),
    error("glibc.assert", &["Assertion "], r"^\S+: (?<file>[^\s:]+):(?<line>\d+): .*: Assertion .* failed\.$").fatal(LAST)
        .example("a.out: main.c:2: main: Assertion `1 == 2' failed."),
    error("bsd.assert", &["Assertion failed: "], r"^Assertion failed: .*, file (?<file>.+), line (?<line>\d+)\.$").fatal(LAST)
        .example("Assertion failed: (1 == 2), function main, file main.c, line 2."),
    error("sanitizer.error", &["Sanitizer: "], r"^==\d+== ?ERROR: \w+Sanitizer: ").near(&[Below(Sanitizer)])
        .example("==7==ERROR: AddressSanitizer: heap-buffer-overflow\n    #0 0x55f1ba in main /src/app/main.c:4"),
    closing("sanitizer.aborted", &["==ABORTING"], r"^==\d+==ABORTING$").fatal(LAST)
        .example("==7==ABORTING"),

    // cargo
    success("cargo.passed", &["test result: ok", "Finished "], r"^test result: ok\.|^ +Finished .*target\(s\) in ")
        .example("test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s"),
    summary("cargo.tests_failed", &["test result: FAILED"], r"^test result: FAILED\.").fatal(NEAR_END)
        .example("test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s"),
    closing("cargo.waiting", &["build failed, waiting"], r"^warning: build failed, waiting for other jobs").fatal(ANYWHERE)
        .example("warning: build failed, waiting for other jobs to finish..."),
    summary("cargo.failed", &["error: "],
        r"^error: (?:could not compile|aborting due to|(?:doc)?test failed, to rerun|\d+ targets? failed)").fatal(LAST)
        .example("error: could not compile `app` (bin \"app\") due to 1 previous error"),
    error("rust.panic", &["panicked at "], r"^thread '.*' (?:\(\d+\) )?panicked at (?:'.*', )?(?<file>[^:]+):(?<line>\d+)").fatal(1)
        .example("thread 'main' panicked at src/main.rs:2:5:\nboom"),
    closing("rust.backtrace", &["`RUST_BACKTRACE="], r"^note: .*run with `RUST_BACKTRACE=").fatal(LAST)
        .example("note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace"),

    // pytest, unittest and Python
    summary("pytest.failed", &[" failed", " error"],
        r"^(?:=+ )?(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)(?:, \d+ [\w ]+)* in \d[\d.]*(?:s| seconds)").fatal(NEAR_END)
        .example("========= 1 failed, 2 passed in 0.03s ========="),
    success("pytest.passed", &[" passed"], r"^(?:=+ )?(?:0 failed, )?\d+ passed(?:, \d+ [\w ]+)* in \d")
        .example("3 passed, 1 xfailed in 0.01s"),
    summary("pytest.no_tests", &["no tests ran"], r"^(?:=+ )?no tests ran in \d").fatal(LAST)
        .example("no tests ran in 0.01s"),
    summary("pytest.test", &["FAILED ", "ERROR "], r"^(?:FAILED|ERROR) (?<file>[^\s:]+\.py)(?:::| - |$)")
        .example("FAILED test_app.py::test_sum - assert 3 == 4"),
    error("pytest.error", &["E   "], r"^E {3,}(?:assert |fixture '|(?:\w+\.)*[A-Z]\w+(?:: |$))")
        .near(&[Below(PytestEnd), Above(Python), Above(PytestCall)])
        .example("E       assert 3 == 4\n\ntest_app.py:2: AssertionError"),
    summary("unittest.failed", &["FAILED ("], r"^FAILED \((?:failures|errors|unexpected successes)=").fatal(NEAR_END)
        .example("FAILED (failures=1)"),
    summary("unittest.test", &["FAIL: ", "ERROR: "], r"^(?:FAIL|ERROR): \w+ \([\w.]+\)")
        .example("ERROR: test_sum (test_app.Sums.test_sum)"),
    success("unittest.passed", &["OK"], r"^OK(?: \(.*\))?$")
        .example("OK (skipped=1)"),
    success("python.interrupted", &["KeyboardInterrupt"], r"^KeyboardInterrupt$")
        .example("KeyboardInterrupt"),
    error("python.no_module", &["No module named"], r"^\S*python[\d.]*: No module named ").fatal(LAST)
        .example("/usr/bin/python3: No module named pytest"),
    error("python.group", &["sub-exception"], r"^  \| [\w.]+: .*\(\d+ sub-exceptions?\)$").near(&[Above(Python)]).fatal(LAST)
        .example("  |   File \"app.py\", line 1, in <module>\n  | ExceptionGroup: two (2 sub-exceptions)"),
    error("python.exception", &[], r"^[A-Za-z_][\w.<>]*(?::|$)").after_block("  File \"").near(&[Above(Python)]).fatal(LAST)
        .example("Traceback (most recent call last):\n  File \"app.py\", line 2, in <module>\n    load()\nstore.Missing: 7"),

    // tsc, node, npm, jest, vitest and mocha
    error("tsc.error", &["error TS"], r"^(?:(?<file>\S.*?)[(:](?<line>\d+)[,:]\d+(?:\):| -) )?error TS\d+: ").fatal(LAST)
        .example("app.ts:1:7 - error TS2322: Type 'string' is not assignable to type 'number'."),
    summary("tsc.failed", &["Found "], r"^(?:\[.*\] |[\d:]+ [AP]M - )?Found [1-9]\d* errors?(?:\.| in )").fatal(1)
        .example("Found 2 errors in 2 files.\n\nErrors  Files\n     1  a.ts:1"),
    success("tsc.passed", &["Found 0 errors"], r"Found 0 errors\.")
        .example("[10:00:00 AM] Found 0 errors. Watching for file changes."),
    closing("node.crashed", &["Node.js v"], r"^Node\.js v\d+\.\d+\.\d+$").fatal(LAST)
        .example("Node.js v18.19.0"),
    summary("node.thrown_at", &["js:", "ts:"], NodeHeader.pattern())
        .example("/src/app/app.js:1\nthrow 'text';"),
    error("node.test", &["✖ "], r"^ *✖ .* \([\d.]+ms\)$").near(&[Below(JavaScript)])
        .example("✖ adds (1.5ms)\n  AssertionError: 3 == 4\n      at TestContext.<anonymous> (/src/app/a.test.js:2:26)"),
    summary("node.tests_failed", &[" fail "], r"^(?:ℹ|#) fail [1-9]\d*$").fatal(NEAR_END)
        .example("ℹ fail 1\nℹ cancelled 0"),
    success("node.tests_passed", &[" fail 0"], r"^(?:ℹ|#) fail 0$")
        .example("ℹ fail 0"),
    closing("npm.log", &["A complete log"], r"^npm (?:ERR!|error) A complete log").fatal(LAST)
        .example("npm ERR! A complete log of this run can be found in:"),
    summary("npm.error", &["npm ERR! ", "npm error "], r"^npm (?:ERR!|error) \S").fatal(LAST)
        .example("npm ERR! Missing script: \"start\""),
    summary("npm.script", &["ommand failed with exit code"], r"^(?:error|\W*ELIFECYCLE\W*) Command failed with exit code").fatal(LAST)
        .example("error Command failed with exit code 1."),
    summary("jest.failed", &[" failed"], r"^ *(?:Tests|Test Suites|Test Files):? +[1-9]\d* failed").fatal(NEAR_END)
        .example("Tests:       1 failed, 1 passed, 2 total\nSnapshots:   0 total\nTime:        0.4 s\nRan all test suites."),
    error("jest.no_tests", &["found, exiting with code 1"], r"^No test(?:s| files) found, exiting with code 1").fatal(NEAR_END)
        .example("No tests found, exiting with code 1"),
    summary("vitest.unhandled", &["Errors  "], r"^ +Errors  [1-9]\d* errors?$").fatal(NEAR_END)
        .example("      Tests  1 passed (1)\n     Errors  1 error"),
    success("jest.passed", &["Test Suites: ", "Test Files "], r"^ *(?:Test Suites:|Test Files) +(?:\d+ skipped, )?\d+ passed")
        .example(" Test Files  1 passed (1)"),
    error("jest.test", &["  ● "], r"^  ● (?:[^C]|C[^o]|Co[^n]|Con[^s]|Console.)").near(&[Below(JavaScript)])
        .example("  ● sums › adds\n\n    expect(received).toBe(expected)\n\n      at Object.toBe (sum.test.js:2:17)"),
    summary("mocha.failed", &[" failing"], r"^  [1-9]\d* failing$").fatal(LAST)
        .example("  1 failing\n\n  1) adds:"),

    // go
    error("go.error", &[".go:"], r"^(?:vet: )?(?<file>[^\s:]+\.go):(?<line>\d+):\d+: ").fatal(LAST)
        .example("./main.go:4:2: undefined: x"),
    rule(Role::Remark, "go.remark", &["go: "], concat!(
        r"^go: (?:downloading|extracting|finding|found|added|upgraded|downgraded|removed|creating|copying|converting|to add",
        r"|warning|trying|accepting|no module dependencies)|^go: .*(?:switching to go| is deprecated|; to switch)"))
        .example("go: downloading example.com/errors v1.0.0"),
    error("go.command", &["go: ", "no Go files"], r"^go: \S|^no Go files in ").fatal(LAST)
        .example("go: go.mod file not found in current directory or any parent directory"),
    error("go.test", &["--- FAIL: "], r"^ *--- FAIL: ").near(&[Below(Go), Above(Go)])
        .example("--- FAIL: TestSum (0.00s)\n    sum_test.go:6: got 3"),
    error("go.panic", &["panic: ", "fatal error: "], r"^(?:panic|fatal error): ").near(&[Below(Go)]).fatal(LAST)
        .example("panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/app/main.go:4 +0x25"),
    summary("go.failed", &["FAIL", "exit status "], r"^FAIL(?:$|\s+\S+\s+(?:[\d.]+s|\[\w+ failed\])$)|^exit status [1-9]\d*$").fatal(LAST)
        .example("FAIL\texample.com/app\t0.002s"),
    success("go.passed", &["ok  "], r"^ok  \s+\S+\s+(?:[\d.]+s|\(cached\))")
        .example("ok  \texample.com/app\t0.002s"),

    // Java, Maven and Gradle
    error("java.exception", &["Exception in thread"], r#"^Exception in thread ""#).near(&[Below(Java)]).fatal(LAST)
        .example("Exception in thread \"main\" java.lang.IllegalStateException: boom\n\tat App.main(App.java:3)"),
    error("maven.compiler", &["[ERROR] "], r"^\[ERROR\] (?<file>\S.*?):\[(?<line>\d+),\d+\] ")
        .example("[ERROR] /src/app/App.java:[3,17] cannot find symbol"),
    summary("maven.failed", &["BUILD FAIL", "[ERROR] "],
        r"^\[INFO\] BUILD FAILURE|^BUILD FAILED|^\[ERROR\] (?:Failed to execute goal|\S.* -> \[Help 1\]$)").fatal(NEAR_END)
        .example("[INFO] BUILD FAILURE\n[INFO] Total time:  0.9 s"),
    success("maven.passed", &["BUILD SUCCESS"], r"^(?:\[INFO\] )?BUILD SUCCESS")
        .example("[INFO] BUILD SUCCESS"),

    // Shells
    error("shell.not_found", &["not found", "Unknown command"],
        r"^(?:(?<file>[^\s:]+): (?:line )?(?<line>\d+): .*not found$|\S+: (?:.*: )?command not found|fish: Unknown command|Command '.*' not found)").fatal(LAST)
        .example("bash: gti: command not found"),
    error("shell.syntax", &["yntax error", "parse error", "unbound variable", "bad substitution", "no matches found", "unexpected EOF"],
        r"^(?:(?<file>[^\s:]+):(?: line | )?(?<line>\d+)|-?(?:ba|z|da)?sh(?:: -c: line \d+)?): .*(?:[Ss]yntax error|parse error|unbound variable|bad substitution|no matches found|unexpected EOF)").fatal(1)
        .example("run.sh: line 2: syntax error near unexpected token `fi'\nrun.sh: line 2: `fi'"),
    error("shell.signal", &["egmentation fault", "Abort", "abort", "Killed", "us error", "llegal ", "loating point ex", "terminated by signal"], concat!(
        r"^(?:\S+: line \d+: +\d+ |zsh: (?:\d+ )?|\[\d+\] +\d+ )?",
        r"(?i:segmentation fault|aborted|abort(?: trap)?|killed|bus error|illegal (?:hardware )?instruction|floating point exception)(?:$|: \d+|  | \(core)",
        r"|^fish: .* terminated by signal SIG(?:SEGV|ABRT|KILL|BUS|ILL|FPE)")).fatal(LAST)
        .example("Segmentation fault (core dumped)"),

    // Forms that many programs share
    error("any.exception", &["Error", "Exception"], r"^(?:Uncaught )?(?:\w+\.)*\w*(?:Error|Exception)(?: \[\w+\])?: ")
        .near(&[Below(JavaScript), Above(NodeHeader), Below(Java)]).fatal(LAST)
        .example("TypeError: x is not a function\n    at main (/src/app/index.js:2:3)"),
    error("any.error", &["error", "fatal: ", "ERROR: ", "FATAL"], r"^(?:[\w./+-]+: )?(?:(?:fatal )?error(?:\[\w+\])?|fatal|ERROR|FATAL(?: ERROR)?): ")
        .near(&[Below(Arrow)]).fatal(LAST)
        .example("error[E0425]: cannot find value `x` in this scope\n --> src/main.rs:2:5"),
    error("any.system", &["o such file or directory", "ermission denied", "s a directory", "ot a directory", "not permitted", "No space left", "Connection refused"],
        r"^-?[a-z./][\w./+-]*:(?:\d+:)? (?:.*[:\]] )?(?i:no such file or directory|permission denied|(?:is|not) a directory|operation not permitted|no space left on device|connection refused)(?:$|: | \()").fatal(LAST)
        .example("cat: notes.txt: No such file or directory"),
];
