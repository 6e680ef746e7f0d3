"""What the recordings are made of: a small project, the prompts, and what is typed at them."""

FILES = {
    "good.c": '#include <stdio.h>\nint main(void) { int unused; puts("hello"); return 0; }\n',
    "bad.c": "int main(void) {\n  return 7 % missing;\n}\n",
    "unlinked.c": "int absent(void);\nint main(void) { return absent(); }\n",
    "Makefile": "good:\n\tcc -Wall -o /dev/null good.c\nbad:\n\tcc -c -o /dev/null bad.c\n"
    "long:\n\t@seq -f '  CC      part%g.o' 70\n\tcc -c -o /dev/null bad.c\n"
    "check:\n\t@echo '12 passed, 0 failed'\n.PHONY: good bad long check\n",
    "test_good.py": "def test_error_handling():\n    assert True\n",
    "test_bad.py": "def test_sum():\n    assert 1 + 1 > 3\n",
    "unit.py": "import sys, unittest\nclass Sum(unittest.TestCase):\n    def test_sum(self):\n"
    "        self.assertEqual(2, 2)\n    def test_more(self):\n        self.assertEqual(2, 3)\nunittest.main()\n",
    "crash.py": "settings = {}\nprint('starting')\nprint(settings['port'])\n",
    "crash.js": "console.log('starting');\nnull.port;\n",
    "serve.js": "console.log('listening on 3000');\nsetInterval(() => {}, 1000);\n",
    "bad.test.js": "require('node:test')('sum', () => require('node:assert').equal(1, 2));\n",
    "package.json": '{"name": "app", "version": "1.0.0", "scripts": '
    '{"dev": "node serve.js", "build": "node crash.js", "lint": "echo 0 errors"}}\n',
    "Bad.java": "class Bad { int size = missing; }\n",
    "go.mod": "module example.com/app\n",
    "gobad/main.go": "package main\nfunc main() { missing() }\n",
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[features]\nbad = []\n',
    "src/lib.rs": '#[cfg(feature = "bad")]\npub const N: u8 = "one";\n#[test]\nfn sum() { assert_eq!(1, 2); }\n',
    "README.md": "# App\n\nInstall it:\n\n```\n$ npm install\n```\n\n> Mind the error handling.\n\n100% done\n",
    "notes.txt": "# on the server\nops@db1:~$ uptime\n 10:01 up 3 days\nmysql> select 1;\na -> b\n❯ pick one\nx % y\n",
    "old.log": "cc -c bad.c\nbad.c:2:10: error: missing\nmake: *** [Makefile:4: bad] Error 1\n",
    "steps.sh": "#!/bin/sh\necho '==> step 1'\necho '$ fetch --all'\necho '50% there'\necho finished\n",
    "wait.sh": "#!/bin/sh\necho 'working'\nsleep 600\n",
    "docs/guide/index.md": "Guide\n",
    ".gitignore": "*\n",
}

BUILDS = [
    "make good", "make bad", "make long", "make check", "make nothing", "gcc -c bad.c", "clang -fsyntax-only bad.c",
    "gcc -o /dev/null unlinked.c", "gcc -Wall -fsyntax-only good.c", "pytest -q test_good.py", "pytest test_bad.py",
    "python3 crash.py", "python3 unit.py", "python3 unit.py Sum.test_sum", "node crash.js", "npm run build",
    "npm run lint", "node --test bad.test.js", "cargo check", "cargo check --features bad", "cargo test --lib",
    "go build ./gobad", "javac Bad.java",
]  # fmt: skip
ORDINARY = [
    "ls", "ls docs src", "git status -sb", "git log --format=%s", "echo done", "true", "false", "pwd", "seq 60",
    "cat README.md", "cat notes.txt", "cat old.log", "./steps.sh", "grep -n % bad.c", "wc -l *.c | sort -n",
    "printf unfinished", "ls missing", "gti status", "echo 'a > b' && echo '5 $ each'", "head -3 Makefile",
    "echo " + "a long line of words " * 7 + "end", "echo " + "0123456789" * 13, "echo one \\\ntwo", "echo 'one\ntwo'",
]  # fmt: skip
POSIX_ONLY = ["for n in 1 2; do\necho $n\ndone", "cat <<END\nsome text\nEND"]
SERVERS = ["npm run dev", "node serve.js", "./wait.sh", "sleep 600", "tail -f old.log"]

BRANCH = "branch() { git branch --show-current 2>/dev/null | sed 's/.*/%s/'; }\n"
ZSH = "setopt prompt_subst\n"
TWO_LINES = ZSH + BRANCH % " (&)" + "PROMPT=$'╭─dev@laptop %~$(branch)\\n╰─$ '\nRPROMPT='%(?..%? ↵ )%*'\n"
FISH = "set fish_greeting\nset -g USER dev\nfunction prompt_hostname; echo laptop; end\n"
FISH += "function fish_is_root_user; false; end\n"
DEBIAN = r"PS1='dev@laptop:\w$ '"

# Name: the shell, and its start-up file. A third entry is the start-up file of a bash that is reached by ssh.
BOTH: dict[str, tuple[str, ...]] = {
    "bash": ("bash", r"PS1='\s-\v$ '"),
    "bash-dollar": ("bash", "PS1='$ '"),
    "zsh": ("zsh", "PROMPT='dev@laptop %1~ %% '"),
    "fish": ("fish", FISH),
    "starship": ("bash", 'eval "$(starship init bash)"'),
    "zsh-two-lines": ("zsh", TWO_LINES),
    "ssh": ("bash", DEBIAN, r"PS1='[ops@build \W]$ '"),
}
PARTS = {
    "regression-1": BOTH | {
        "zsh-transient": ("zsh", ZSH + BRANCH % " &" + "precmd() { PROMPT=$'\\n%~$(branch)\\n❯ ' }\n"
                          "zle-line-finish() { PROMPT='❯ '; zle reset-prompt }\nzle -N zle-line-finish\n"),
        "zsh-arrow": ("zsh", ZSH + BRANCH % "git:(&) ✗ " + "PROMPT='➜  %c $(branch)'"),
        "bash-clock": ("bash", BRANCH % " (&)" + r"PS1='[\t] \w$(branch) $ '"),
    },
    "regression-2": BOTH | {
        "ssh": ("zsh", TWO_LINES, r"PS1='root@web-1:\w# '"),
        "starship-fish": ("fish", FISH + "starship init fish | source"),
        "bash-two-lines": ("bash", BRANCH % " [&]" + r"PS1='\A \W$(branch)\n$ '"),
        "zsh-status": ("zsh", "PROMPT='%(?..[%?] )%2~ » '\nRPROMPT='%T'"),
    },
}  # fmt: skip
