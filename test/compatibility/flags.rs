//! Checks a program against `flags.txt`.

use std::process::{Command, Output};

/// Each command line in brackets is followed by its flags, one on a line.
const RELEASED: &str = include_str!("flags.txt");

/// Asserts that the binary at `path` accepts everything that is listed for the program `name`.
pub(crate) fn assert_accepts_released_flags(name: &str, path: &str) {
    let mut checked = 0;
    for section in RELEASED.split("\n[").skip(1) {
        let (command_line, flags) = section.split_once("]\n").unwrap();
        let words: Vec<&str> = command_line.split(' ').collect();
        let (program, command) = words.split_first().unwrap();
        if *program != name {
            continue;
        }
        let flags: Vec<&str> = flags.split_whitespace().collect();
        let output = help(path, command, &flags);
        assert!(output.status.success(), "{command_line}: {}", String::from_utf8_lossy(&output.stderr));
        let page = String::from_utf8_lossy(&output.stdout);
        assert!(page.contains(&format!("Usage: {command_line} ")), "{command_line} shows another page:\n{page}");

        let refusal = help(path, command, &["--no-such-flag"]);
        assert!(!refusal.status.success(), "{command_line} shows its help whatever the flags, so nothing is checked");
        checked += 1;
    }
    assert!(checked > 0, "flags.txt does not list {name}");
}

/// Flags and their values are parsed in order, so `--help` is reached only if all before it are accepted. It is given
/// twice, so that the command does not run even if the last flag takes the first as its value.
fn help(path: &str, command: &[&str], flags: &[&str]) -> Output {
    Command::new(path).env_clear().args(command).args(flags).args(["--help", "--help"]).output().unwrap()
}
