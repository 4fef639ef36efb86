//! The commands with their flags and variables, as `--help` shows them, and the keys of the TOML file.

use super::surface::Surface;
use super::*;

/// What stands outside square brackets in the usage, where a choice of flags counts as an argument.
fn read_usage(surface: &mut Surface, usage: &str) {
    let (mut depth, mut arguments, mut is_value) = (0, 0.0, false);
    for word in usage.split_whitespace() {
        if depth == 0 && word.starts_with("--") {
            surface.demand("usage", format!("needs {word}"));
        } else if depth == 0 && word.starts_with('<') && !is_value {
            arguments += 1.0;
        }
        is_value = word.starts_with("--");
        depth = depth + word.matches(['<', '[']).count() - word.matches(['>', ']']).count();
    }
    surface.offer("usage");
    surface.floor("usage", "number of arguments", Some(arguments));
}

/// The variable and the values in what is said of a flag or an argument.
fn read_notes(surface: &mut Surface, name: &str, lines: &[&str]) {
    let notes = lines.iter().flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ");
    let note = |start| notes.split_once(start).and_then(|(_, rest)| rest.split([']', '=']).next());
    if let Some(variable) = note("[env: ") {
        surface.offer(format!("{name} as {variable}"));
    }
    // Values that have help of their own get a line each.
    let listed = lines.iter().filter_map(|line| line.trim().strip_prefix("- ")?.split(':').next());
    for value in note("[possible values: ").into_iter().flat_map(|values| values.split(", ")).chain(listed) {
        surface.offer(format!("{name} {value}"));
    }
}

fn command(help: &str) -> Surface {
    let (mut surface, mut arguments) = (Surface::default(), 0);
    let lines: Vec<&str> = help.lines().collect();
    // The text of an entry is indented further than its name.
    for entry in lines.chunk_by(|_, next| next.is_empty() || next.starts_with("       ")) {
        let head = entry[0].trim().split("  ").next().unwrap();
        if let Some(usage) = entry[0].strip_prefix("Usage: ") {
            read_usage(&mut surface, usage);
        } else if entry[0].starts_with(' ') && head.starts_with(['<', '[']) {
            arguments += 1;
            surface.offer(format!("argument {arguments}"));
            read_notes(&mut surface, &format!("argument {arguments}"), entry);
        } else if entry[0].starts_with(' ') && head.starts_with('-') {
            for flag in head.split(", ").map(|flag| flag.split([' ', '[', '.']).next().unwrap()) {
                surface.offer(flag);
                read_notes(&mut surface, flag, entry);
                if head.contains('<') {
                    surface.offer(format!("{flag} with a value"));
                }
                if head.contains(" <") {
                    surface.demand(flag, "needs a value");
                }
            }
        }
    }
    surface
}

#[test]
fn every_command_takes_what_it_did() {
    let d = Deployment::local();
    for release in releases() {
        for (file, released) in files_in(&release.0.join("surface/help")) {
            let line = format!("{} --help", file.trim_end_matches(".txt").trim_start_matches("attache"));
            let today = command(&d.enter(&line).stdout);
            release.assert_kept(&line, &command(str::from_utf8(&released).unwrap()).broken_by(&today));
        }
        // This command reads the options, and opens nothing that they name.
        fs::write(d.path("config.toml"), release.text("surface/config.toml")).unwrap();
        let parsed = d.enter("completions bash --config config.toml");
        assert_eq!(parsed.code, 0, "{}", parsed.stderr);
    }
}

#[test]
fn a_command_may_gain_a_flag_or_new_words_but_not_lose_or_need_one() {
    let help = "Usage: x [OPTIONS] <DIR>\n\nOptions:\n      --all  Everything\n      --as <KIND>\n          \
                How [env:\n          X_AS=] [possible values: a, b]\n";
    let after = |from, to| command(help).broken_by(&command(&help.replace(from, to)));
    assert_eq!(after("Everything", "All of it\n  -n, --new <N>  More"), [""; 0]);
    assert_eq!(
        after("[possible values: a, b]", "\n\n          - a: One\n          - b\n          - c"),
        [""; 0]
    );
    assert_eq!(after("--all", "--every"), ["--all is gone"]);
    assert_eq!(after("--all", "--all <N>"), ["--all now needs a value"]);
    assert_eq!(after("X_AS", "X_KIND"), ["--as as X_AS is gone"]);
    assert_eq!(after("a, b", "a"), ["--as b is gone"]);
    assert_eq!(after("<DIR>", "--as <KIND> <DIR>"), ["usage now needs --as"]);
    assert_eq!(after("<DIR>", "<DIR> <TO>"), ["usage now has a tighter number of arguments"]);
}

/// No flag stands for it, so the help does not list it.
#[test]
fn attache_log_filters_the_log() {
    for (filter, is_logged) in [("attache=info", true), ("attache=warn", false)] {
        let d = Deployment::local();
        let server = d.start(d.command(&["serve"]).env("ATTACHE_LOG", filter)).unwrap();
        server.status();
        server.stop();
        assert_eq!(d.log().contains("INFO"), is_logged, "{}", d.log());
    }
}
